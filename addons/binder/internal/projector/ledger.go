package projector

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

const ledgerAnnotation = "binder.stocktake.dev/ledger"

// ledger is the value of a workload's ledger annotation.
type ledger struct {
	// Bindings holds the edits of each binding. Several bindings may share an edit, which is then reverted when the
	// last of them is unbound.
	Bindings map[string][]edit `json:"bindings"`
	// Created holds the paths of the lists and objects that were created to hold the edits, outermost first.
	Created []string `json:"created,omitempty"`
}

func readLedger(workload *unstructured.Unstructured) (ledger, error) {
	var l ledger
	if text := workload.GetAnnotations()[ledgerAnnotation]; text != "" {
		if err := json.Unmarshal([]byte(text), &l); err != nil {
			return l, reasons.Conflict.Errorf(
				"its annotation %s is invalid; remove the annotation and the fields that bindings added", ledgerAnnotation)
		}
	}

	if l.Bindings == nil {
		l.Bindings = map[string][]edit{}
	}
	return l, nil
}

// writeTo stores the ledger in the workload, or removes the annotation if no binding is left.
func (l *ledger) writeTo(workload *unstructured.Unstructured) error {
	if len(l.Bindings) == 0 {
		removeLedger(workload)
		return nil
	}

	text, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return unstructured.SetNestedField(workload.Object, string(text), "metadata", "annotations", ledgerAnnotation)
}

func removeLedger(workload *unstructured.Unstructured) {
	annotations := workload.GetAnnotations()
	_, hadLedger := annotations[ledgerAnnotation]

	delete(annotations, ledgerAnnotation)
	if hadLedger && len(annotations) == 0 {
		annotations = nil
	}
	workload.SetAnnotations(annotations)
}

// find returns a matching edit of any binding, or nil if there is none.
func (l *ledger) find(matches func(edit) bool) *edit {
	for _, edits := range l.Bindings {
		if i := slices.IndexFunc(edits, matches); i >= 0 {
			return &edits[i]
		}
	}
	return nil
}

func (l *ledger) addCreated(paths []string) {
	for _, path := range paths {
		if !slices.Contains(l.Created, path) {
			l.Created = append(l.Created, path)
		}
	}
}

// pruneEmpty removes the lists and objects that were created for edits and are now empty, innermost first.
func (l *ledger) pruneEmpty(workload object) {
	for i, path := range slices.Backward(slices.Clone(l.Created)) {
		parent, field := findParent(workload, path)
		if isEmpty(parent[field]) {
			delete(parent, field)
			l.Created = slices.Delete(l.Created, i, i+1)
		}
	}
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case []any:
		return len(value) == 0
	case object:
		return len(value) == 0
	default:
		return value == nil
	}
}
