// Package inject is the one engine that changes workloads. It does no I/O.
//
// A workload carries a ledger of what each binding has added to it. Unbinding takes away exactly
// that, needs nothing else to exist, and leaves what somebody has changed since.
package inject

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

// Annotation holds the ledger.
const Annotation = "binder.stocktake.dev/ledger"

type ledger struct {
	// Bindings holds the edits of each. Several may share one, which then goes with the last.
	Bindings map[string][]edit `json:"bindings"`
	// Created lists the lists and objects that were made for them, outermost first.
	Created []string `json:"created,omitempty"`
}

func read(workload *unstructured.Unstructured) (l ledger, err error) {
	if text := workload.GetAnnotations()[Annotation]; text != "" && json.Unmarshal([]byte(text), &l) != nil {
		err = reasons.Conflict.Errorf("its annotation %s cannot be read; remove it, with what it added", Annotation)
	}
	if l.Bindings == nil {
		l.Bindings = map[string][]edit{}
	}
	return l, err
}

// Bound reports whether a binding is in a workload's ledger.
func Bound(workload *unstructured.Unstructured, binding string) bool {
	l, _ := read(workload)
	_, bound := l.Bindings[binding]
	return bound
}

// Bind returns a copy of the workload as the projection would have it, in place of the binding's
// last. With a nil projection it unbinds.
func Bind(original *unstructured.Unstructured, binding string, projection *Projection) (*unstructured.Unstructured, error) {
	workload := original.DeepCopy()
	l, err := read(workload)
	var wanted []edit
	if err == nil && projection != nil {
		wanted, err = projection.edits(workload.Object, binding)
	}
	if err != nil {
		return nil, err
	}
	before := l.Bindings[binding]
	delete(l.Bindings, binding)
	for _, old := range before {
		if !slices.ContainsFunc(wanted, old.same) && l.holder(old.same) == nil {
			old.undo(workload.Object)
		}
	}
	kept := []edit{}
	for _, next := range wanted {
		if ours, err := l.add(workload.Object, &next, slices.Concat(before, kept)); err != nil {
			return nil, err
		} else if marked := next.bears(mark(binding)); (ours || marked) && !slices.ContainsFunc(kept, next.same) {
			if marked { // a rollback can bring it back without the ledger, and it is still not the owner's
				next.Old = nil
			}
			kept = append(kept, next)
		}
	}
	if projection != nil {
		l.Bindings[binding] = kept
	}
	l.prune(workload.Object)
	return workload, l.write(workload)
}

// add makes an edit. An item is not ours if the workload's owner had already added it.
func (l *ledger) add(object map[string]any, next *edit, own []edit) (ours bool, err error) {
	if rival := l.holder(next.clashes); rival != nil {
		return false, reasons.Conflict.Errorf("another binding has set %s", next)
	}
	recorded := l.holder(next.same)
	if i := slices.IndexFunc(own, next.same); i >= 0 {
		recorded = &own[i]
	}
	if next.made(object) {
		if recorded != nil {
			next.Old = recorded.Old
		} else if next.Item == nil { // it is recorded, so that no other binding replaces it
			next.Old = new(next.Value)
		}
		return recorded != nil || next.Item == nil, nil
	}
	created, err := next.apply(object)
	for _, path := range created {
		if !slices.Contains(l.Created, path) {
			l.Created = append(l.Created, path)
		}
	}
	return true, err
}

func (l *ledger) holder(fits func(edit) bool) *edit {
	for _, edits := range l.Bindings {
		if i := slices.IndexFunc(edits, fits); i >= 0 {
			return &edits[i]
		}
	}
	return nil
}

// prune removes what was created and is now empty.
func (l *ledger) prune(object map[string]any) {
	for i, path := range slices.Backward(slices.Clone(l.Created)) {
		parent, field := locate(object, path)
		list, isList := parent[field].([]any)
		inner, isObject := parent[field].(map[string]any)
		if parent[field] == nil || isList && len(list) == 0 || isObject && len(inner) == 0 {
			delete(parent, field)
			l.Created = slices.Delete(l.Created, i, i+1)
		}
	}
}

func (l *ledger) write(workload *unstructured.Unstructured) error {
	annotations := workload.GetAnnotations()
	if _, had := annotations[Annotation]; len(l.Bindings) == 0 {
		if delete(annotations, Annotation); had && len(annotations) == 0 {
			annotations = nil
		}
		workload.SetAnnotations(annotations)
		return nil
	}
	text, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return unstructured.SetNestedField(workload.Object, string(text), "metadata", "annotations", Annotation)
}
