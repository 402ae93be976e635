package osv

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/sbom/versions"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// versionSet is the affected versions of one entry: those that it lists, and those in its ranges.
type versionSet struct {
	scheme    versions.Scheme
	isRPM     bool
	intervals []interval
	listed    []version
	// hasRanges is true if a range could be evaluated. The listed versions then add little, and are compared as text.
	hasRanges bool
	// gap is set if the set may have other versions too.
	gap string
}

func newVersionSet(e *entry, purlType string) *versionSet {
	s := &versionSet{scheme: versions.SchemeOf(purlType, false), isRPM: purlType == "rpm", listed: e.Versions}
	var problem error
	hasCommits := false
	for _, r := range e.Ranges {
		switch r.Type {
		case "SEMVER", "ECOSYSTEM":
			intervals, err := intervalsOf(r.Events, s.scheme)
			if err != nil {
				problem = err
			}
			s.intervals, s.hasRanges = append(s.intervals, intervals...), s.hasRanges || err == nil
		case "GIT":
			hasCommits = true
		default:
			problem = fmt.Errorf("a range has the type %.50q", r.Type)
		}
	}

	// Commits say the same as a range of versions beside them. A list of versions lacks those that are not tagged.
	switch {
	case problem != nil || s.hasRanges:
	case hasCommits:
		problem = errors.New("its range is one of commits")
	case len(s.listed) == 0:
		problem = errors.New("it gives none")
	}
	if problem != nil {
		s.gap = fmt.Sprintf("The record's versions of %.100q cannot be evaluated: %v.", e.Package.Name, problem)
	}
	return s
}

// cost returns roughly how many versions evaluate has to parse.
func (s *versionSet) cost() int {
	if s.hasRanges {
		return 2 * len(s.intervals)
	}
	return len(s.listed)
}

func (s *versionSet) evaluate(installed string) Outcome {
	outcome := Outcome{Gap: s.gap}
	for _, i := range s.intervals {
		contains, err := i.contains(installed, s.compare)
		if err != nil {
			outcome = Outcome{Affected: true, Uncertain: true, Fix: i.fix()}
		} else if contains {
			return Outcome{Affected: true, Fix: i.fix()}
		}
	}

	unknownFix := catalogapi.Fix{State: catalogapi.FixUnknown}
	switch isListed, err := s.lists(installed); {
	case isListed:
		return Outcome{Affected: true, Fix: unknownFix}
	case err != nil:
		return Outcome{Affected: true, Uncertain: true, Fix: unknownFix}
	}
	return outcome
}

// lists returns an error if the installed version could be compared with none of the listed ones.
func (s *versionSet) lists(installed string) (bool, error) {
	if slices.Contains(s.listed, version(installed)) {
		return true, nil
	}
	if s.hasRanges {
		return false, nil
	}

	var lastErr error
	compared := false
	for _, listed := range s.listed {
		order, err := s.compare(installed, string(listed))
		if err == nil && order == 0 {
			return true, nil
		}
		compared, lastErr = compared || err == nil, err
	}
	if compared {
		return false, nil
	}
	return false, lastErr
}

func (s *versionSet) compare(installed, bound string) (int, error) {
	// Some distributions leave the epoch out of their records.
	if _, rest, hasEpoch := strings.Cut(installed, ":"); s.isRPM && hasEpoch && !strings.Contains(bound, ":") {
		installed = rest
	}
	return s.scheme.Compare(installed, bound)
}
