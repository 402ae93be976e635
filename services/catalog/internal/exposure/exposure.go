// Package exposure joins the findings of images with their workloads and the exceptions. Package query chooses the
// images, and so decides what a caller may see. This package does no I/O and reads no clock.
//
// A Question visits the findings that its filters keep (this file). Its methods turn them into the response of
// affected and vulns (list.go), or into one namespace's advisories (namespace.go). Package fixes plans upgrades.
package exposure

import (
	"iter"
	"slices"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/vuln/exception"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// Finding is a package that an advisory affects. The images that have it share one Finding, and the findings of one
// advisory share one Advisory. It belongs to one Question, whose visits write to it.
type Finding struct {
	Advisory  *catalogapi.Advisory
	Package   *catalogapi.Package
	Fix       catalogapi.Fix
	Uncertain bool

	// state is here because looking it up for each of a million occurrences would be most of the work.
	state findingState
}

// IsFixable reports whether a version is known that fixes the finding.
func (f *Finding) IsFixable() bool {
	return f.Fix.State == catalogapi.FixAvailable && len(f.Fix.Versions) > 0
}

// Entry is a finding in one image.
type Entry struct {
	*Finding
	// FirstSeen is zero if it is not known, or may not be shown.
	FirstSeen time.Time
	// Layer is the diff ID of the layer from which the package came, if that is known.
	Layer string
}

// Image is an image that a question is about.
type Image struct {
	// Image has only the workloads that the question is about.
	*catalogapi.Image
	// Whole has every workload that the caller sees, so that an exception covers the same whatever the question.
	Whole *catalogapi.Image
	// Entries can yield a finding twice, because an image can have several SBOMs.
	Entries iter.Seq[Entry]
}

// Occurrence is an Entry with the exceptions that cover it.
type Occurrence struct {
	Entry
	// Number counts the findings of one Visit from zero, in the order in which they first occur.
	Number int
	// ExceptedIn is keyed by namespace.
	ExceptedIn map[string]*stocktake.VulnerabilityException
	// Open is true unless the finding is excepted in every namespace that runs the image.
	Open bool
}

// Question selects among the findings of images.
type Question struct {
	// FindingsQuery gives the filters Severities, Fixable, KnownExploited and Excepted. Images and their Entries
	// already reflect the rest.
	catalogapi.FindingsQuery
	Images     []Image
	Exceptions *exception.Set
	Now        time.Time
}

// Counts is what a verdict needs.
type Counts struct {
	// Affected counts the images that have an open finding.
	Affected int
	// Excepted counts the excepted findings, once for each image and namespace.
	Excepted int
}

// Visit calls visit with the index of each image that has a finding which the filters keep, and with those findings.
// They include the excepted ones. The slice is reused for the next image.
func (q *Question) Visit(visit func(image int, found []Occurrence)) Counts {
	var counts Counts
	w := &walk{Question: q}
	for i := range q.Images {
		found := w.occurrencesIn(i)
		if len(found) == 0 {
			continue
		}
		isAffected := false
		for j := range found {
			isAffected = isAffected || found[j].Open
			counts.Excepted += len(found[j].ExceptedIn)
		}
		if isAffected {
			counts.Affected++
		}
		visit(i, found)
	}
	return counts
}

// Keeps reports whether a finding passes the filters.
func (q *Question) Keeps(f *Finding) bool {
	return (len(q.Severities) == 0 || slices.Contains(q.Severities, f.Advisory.Severity)) &&
		(!q.Fixable || f.IsFixable()) &&
		(!q.KnownExploited || f.Advisory.KnownExploited)
}

// walk holds the state of one call to Visit.
type walk struct {
	*Question
	// kept counts the distinct findings that the filters have kept.
	kept  int
	found []Occurrence
}

type findingState struct {
	// walk is the one that the other fields are for.
	walk                *walk
	kept, mayBeExcepted bool
	number              int32
	// image is the last image that had the finding, and position is its index in walk.found.
	image, position int32
}

func (w *walk) stateOf(f *Finding) *findingState {
	if f.state.walk != w {
		f.state = findingState{walk: w, kept: w.Keeps(f), number: int32(w.kept), image: -1}
		if f.state.kept {
			f.state.mayBeExcepted, w.kept = w.Exceptions.Mentions(f.Advisory), w.kept+1
		}
	}
	return &f.state
}

func (w *walk) occurrencesIn(index int) []Occurrence {
	image := &w.Images[index]
	w.found = w.found[:0]
	var uses []use
	for entry := range image.Entries {
		state := w.stateOf(entry.Finding)
		switch {
		case !state.kept:
			continue
		case state.image == int32(index):
			w.found[state.position].merge(entry)
			continue
		}

		state.image, state.position = int32(index), int32(len(w.found))
		occurrence := Occurrence{Entry: entry, Number: int(state.number), Open: true}
		if state.mayBeExcepted {
			if uses == nil {
				uses = image.uses()
			}
			w.applyExceptions(&occurrence, uses)
		}
		w.found = append(w.found, occurrence)
	}
	return w.found
}

// merge takes in the same finding from another SBOM of the image.
func (e *Entry) merge(other Entry) {
	e.FirstSeen = earliest(e.FirstSeen, other.FirstSeen)
	if e.Layer == "" {
		e.Layer = other.Layer
	}
}

// earliest ignores a zero time.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
