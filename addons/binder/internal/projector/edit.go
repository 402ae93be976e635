package projector

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
)

// edit is one reversible change to a workload. It appends Item to the list at Path. If Item is nil, it sets the
// string at Path to Value instead.
type edit struct {
	Path string `json:"at"`
	Item object `json:"item,omitempty"`
	// MergeKey names the field of Item whose value must be unique in the list. It may be empty.
	MergeKey string `json:"key,omitempty"`
	Value    string `json:"value,omitempty"`
	// OldValue is the string that Value replaced. It is nil if the field was not set.
	OldValue *string `json:"old,omitempty"`
}

func (e *edit) String() string {
	if e.MergeKey != "" {
		return fmt.Sprintf("%v in %s", e.Item[e.MergeKey], e.Path)
	}
	return e.Path
}

func (e *edit) isListItem() bool { return e.Item != nil }

// equal reports whether two edits have the same effect.
func (e *edit) equal(other edit) bool {
	return e.Path == other.Path && e.Value == other.Value && reflect.DeepEqual(e.Item, other.Item)
}

// conflictsWith reports whether two edits set the same string to different values.
func (e *edit) conflictsWith(other edit) bool {
	return e.Path == other.Path && !e.isListItem() && !other.isListItem() && e.Value != other.Value
}

func (e *edit) mentions(name string) bool {
	return e.Item["name"] == name || strings.Contains(e.Path, name)
}

func (e *edit) isApplied(workload object) bool {
	parent, field := findParent(workload, e.Path)
	if e.isListItem() {
		list, _ := parent[field].([]any)
		return indexOfItem(list, e.Item) >= 0
	}
	return parent[field] == e.Value
}

// apply makes the edit, and returns the paths of the objects and the list that it had to create.
func (e *edit) apply(workload object) (created []string, err error) {
	path, err := podspec.Parse(e.Path)
	if err != nil {
		return nil, err
	}
	parentPath, field := path.Split()
	parent, created := ensureObject(workload, parentPath)
	if parent == nil || field == "" || !e.acceptsType(parent[field]) {
		return nil, reasons.PathNotFound.Errorf("%s does not have the type that the binding needs", e.Path)
	}

	if !e.isListItem() {
		if old, ok := parent[field].(string); ok {
			e.OldValue = &old
		}
		parent[field] = e.Value
		return created, nil
	}

	list, listExists := parent[field].([]any)
	if e.MergeKey != "" && indexOfItem(list, object{e.MergeKey: e.Item[e.MergeKey]}) >= 0 {
		return nil, reasons.Conflict.Errorf("it already has %s", e)
	}
	parent[field] = append(list, runtime.DeepCopyJSON(e.Item))
	if !listExists {
		created = append(created, e.Path)
	}
	return created, nil
}

// acceptsType reports whether the edit can be applied to a field with the given value. nil is a missing field.
func (e *edit) acceptsType(value any) bool {
	switch value.(type) {
	case nil:
		return true
	case []any:
		return e.isListItem()
	case string:
		return !e.isListItem()
	default:
		return false
	}
}

// revert undoes the edit. It does nothing if someone has since changed or removed the edited value.
func (e *edit) revert(workload object) {
	if !e.isApplied(workload) {
		return
	}

	parent, field := findParent(workload, e.Path)
	switch {
	case e.isListItem():
		list := parent[field].([]any)
		i := indexOfItem(list, e.Item)
		parent[field] = slices.Delete(list, i, i+1)
	case e.OldValue != nil:
		parent[field] = *e.OldValue
	default:
		delete(parent, field)
	}
}
