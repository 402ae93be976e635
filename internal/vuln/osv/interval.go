package osv

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/sbom/versions"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// The kinds of event in a range.
const (
	introduced   = "introduced"
	fixed        = "fixed"
	lastAffected = "last_affected"
	limit        = "limit"
)

// beginning is the version that an introduced event has for "before all others".
const beginning = "0"

type event struct{ kind, version string }

// interval is the versions from one introduced event to the event that ends it.
type interval struct {
	start string
	// end is zero if nothing ends it.
	end event
}

// intervalsOf reads the events of one range, which may be in any order. It ignores a limit, which could only rule
// versions out, and is meant for commits.
func intervalsOf(listed []map[string]version, scheme versions.Scheme) ([]interval, error) {
	events, err := readEvents(listed, scheme)
	if err != nil {
		return nil, err
	}
	sortEvents(events, scheme)
	return joinEvents(events)
}

func sortEvents(events []event, scheme versions.Scheme) {
	// At one version, a fix ends the interval before, and a last affected version ends the one that starts there.
	rank := map[string]int{fixed: 0, introduced: 1, lastAffected: 2}
	slices.SortFunc(events, func(a, b event) int {
		switch {
		case a == b:
			return 0
		case a.isBeginning():
			return -1
		case b.isBeginning():
			return 1
		}
		return cmp.Or(scheme.Order(a.version, b.version), cmp.Compare(rank[a.kind], rank[b.kind]))
	})
}

// joinEvents takes sorted events.
func joinEvents(events []event) ([]interval, error) {
	var intervals []interval
	isOpen := false
	for _, e := range events {
		switch {
		case e.kind == introduced && !isOpen:
			intervals, isOpen = append(intervals, interval{start: e.version}), true
		case e.kind != introduced && isOpen:
			intervals[len(intervals)-1].end, isOpen = e, false
		case e.kind != introduced:
			// It follows another end, so the record means intervals that overlap.
			if len(intervals) == 0 {
				return nil, fmt.Errorf("%s %.50q comes before any introduced version", e.kind, e.version)
			}
			intervals[len(intervals)-1].end = e
		}
	}
	if len(intervals) == 0 {
		return nil, errors.New("a range has no introduced version")
	}
	return intervals, nil
}

func (e event) isBeginning() bool { return e == event{kind: introduced, version: beginning} }

func readEvents(listed []map[string]version, scheme versions.Scheme) ([]event, error) {
	var events []event
	for _, fields := range listed {
		for kind, text := range fields {
			e := event{kind: kind, version: string(text)}
			switch {
			case kind == limit:
				continue
			case kind != introduced && kind != fixed && kind != lastAffected:
				return nil, fmt.Errorf("a range has the event %.50q", kind)
			case !e.isBeginning() && !scheme.IsValid(e.version):
				return nil, fmt.Errorf("%.50q is not a version in its ecosystem", e.version)
			}
			events = append(events, e)
		}
	}
	return events, nil
}

// contains returns an error if the version cannot be compared with a bound, and the other does not rule it out.
func (i interval) contains(installed string, compare func(installed, bound string) (int, error)) (bool, error) {
	var startErr, endErr error
	if i.start != beginning {
		var order int
		if order, startErr = compare(installed, i.start); startErr == nil && order < 0 {
			return false, nil
		}
	}
	if i.end.kind != "" {
		var order int
		order, endErr = compare(installed, i.end.version)
		if endErr == nil && (order > 0 || (order == 0 && i.end.kind == fixed)) {
			return false, nil
		}
	}
	return true, cmp.Or(startErr, endErr)
}

func (i interval) fix() catalogapi.Fix {
	switch i.end.kind {
	case fixed:
		return catalogapi.Fix{State: catalogapi.FixAvailable, Versions: []string{i.end.version}}
	case lastAffected:
		return catalogapi.Fix{State: catalogapi.FixUnknown}
	}
	return catalogapi.Fix{State: catalogapi.FixNotYet}
}
