// Package projector computes the changes that bind a Secret to a workload, and that unbind it again. It does no I/O.
//
// Each workload has a ledger: an annotation that lists the edits that each binding has made to the workload.
// Unbinding reverts exactly those edits. It does not need the service or the Secret to exist, and it keeps any
// changes that others have made since.
package projector

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

// object is a JSON object, such as a workload or one of its containers.
type object = map[string]any

// IsBound reports whether the workload's ledger lists the binding.
func IsBound(workload *unstructured.Unstructured, bindingID string) bool {
	l, _ := readLedger(workload) // Apply reports an invalid ledger.
	_, bound := l.Bindings[bindingID]
	return bound
}

// Apply returns a copy of the workload in which the projection replaces the binding's previous projection, if it had
// one. A nil projection unbinds the workload.
func Apply(
	original *unstructured.Unstructured, bindingID string, projection *Projection,
) (*unstructured.Unstructured, error) {
	workload := original.DeepCopy()
	l, err := readLedger(workload)
	if err != nil {
		return nil, err
	}

	var desired []edit
	if projection != nil {
		desired, err = projection.edits(workload.Object, &l, uniqueName(bindingID))
		if err != nil {
			return nil, err
		}
	}

	previous := l.Bindings[bindingID]
	delete(l.Bindings, bindingID)
	l.revertObsolete(workload.Object, previous, desired)

	if projection != nil {
		tracked, err := l.applyEdits(workload.Object, uniqueName(bindingID), previous, desired)
		if err != nil {
			return nil, err
		}
		l.Bindings[bindingID] = tracked
	}

	l.pruneEmpty(workload.Object)
	return workload, l.writeTo(workload)
}

// revertObsolete reverts each previous edit that is no longer desired, unless another binding in the ledger shares it.
func (l *ledger) revertObsolete(workload object, previous, desired []edit) {
	for _, e := range previous {
		sharedWithOthers := l.find(e.equal) != nil
		if !sharedWithOthers && !slices.ContainsFunc(desired, e.equal) {
			e.revert(workload)
		}
	}
}

// applyEdits applies the desired edits of one binding, and returns the edits that the ledger must track for it.
func (l *ledger) applyEdits(workload object, uniqueName string, previous, desired []edit) ([]edit, error) {
	tracked := []edit{}
	for _, e := range desired {
		track, err := l.applyEdit(workload, &e, slices.Concat(previous, tracked))
		if err != nil {
			return nil, err
		}

		// A rollback can restore the binding's edits without restoring the ledger. An edit that contains the unique
		// name cannot have come from the user, so unbinding must remove it even if it was already present.
		if e.mentions(uniqueName) {
			track = true
			e.OldValue = nil
		}
		if track && !slices.ContainsFunc(tracked, e.equal) {
			tracked = append(tracked, e)
		}
	}
	return tracked, nil
}

// applyEdit applies an edit unless the workload already has it, and reports whether the ledger must track it. known
// holds the edits that are tracked for the same binding.
func (l *ledger) applyEdit(workload object, e *edit, known []edit) (track bool, err error) {
	if l.find(e.conflictsWith) != nil {
		return false, reasons.Conflict.Errorf("another binding has set %s", e)
	}

	if !e.isApplied(workload) {
		created, err := e.apply(workload)
		l.addCreated(created)
		return true, err
	}

	existing := l.find(e.equal)
	if i := slices.IndexFunc(known, e.equal); i >= 0 {
		existing = &known[i]
	}
	switch {
	case existing != nil:
		e.OldValue = existing.OldValue
		return true, nil
	case e.isListItem():
		// The user added this item, so unbinding must leave it in place.
		return false, nil
	default:
		// The user set this value, so unbinding restores it. It is tracked so that no other binding overwrites it.
		e.OldValue = new(e.Value)
		return true, nil
	}
}
