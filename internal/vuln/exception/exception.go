// Package exception decides which findings the VulnerabilityExceptions cover. It does no I/O and reads no clock.
//
// Excepting too much hides a vulnerability, so whatever is in doubt is not covered.
package exception

import (
	"cmp"
	"slices"
	"strings"
	"time"

	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// Set is an index of exceptions. It is safe for concurrent use, and a nil Set is empty. It remembers its comparisons
// of refs and package URLs, so keep it for as long as the exceptions stay the same, and no longer.
type Set struct {
	releaseNamespace string
	// byAdvisory is keyed by the name in upper case, and then by namespace. The latest expiry comes first.
	byAdvisory map[string]map[string][]*rule
	// expiries is sorted.
	expiries []time.Time
}

// rule is an exception with its selectors parsed. A nil selector selects everything.
type rule struct {
	object *stocktake.VulnerabilityException
	pkg    *packageSelector
	image  *imageSelector
}

// New indexes the objects, and does not change them. One that is being deleted, or that Validate rejects, covers
// nothing.
func New(objects []*stocktake.VulnerabilityException, releaseNamespace string) *Set {
	objects = slices.SortedFunc(slices.Values(objects), func(a, b *stocktake.VulnerabilityException) int {
		return cmp.Or(b.Spec.ExpiresAt.Compare(a.Spec.ExpiresAt.Time), cmp.Compare(a.Name, b.Name))
	})

	s := &Set{releaseNamespace: releaseNamespace, byAdvisory: map[string]map[string][]*rule{}}
	for _, object := range objects {
		pkg, image, err := parseSelectors(&object.Spec)
		if err != nil || object.DeletionTimestamp != nil {
			continue
		}
		name := strings.ToUpper(object.Spec.Advisory)
		if s.byAdvisory[name] == nil {
			s.byAdvisory[name] = map[string][]*rule{}
		}
		rules := s.byAdvisory[name]
		rules[object.Namespace] = append(rules[object.Namespace], &rule{object: object, pkg: pkg, image: image})
		s.expiries = append(s.expiries, object.Spec.ExpiresAt.Time)
	}
	slices.Reverse(s.expiries)
	return s
}

// Mentions reports whether any exception names the advisory. If none does, Covering returns nil for all its findings.
func (s *Set) Mentions(advisory *catalogapi.Advisory) bool {
	if s == nil || len(s.byAdvisory) == 0 {
		return false
	}
	named := func(name string) bool { return s.byAdvisory[strings.ToUpper(name)] != nil }
	return named(advisory.ID) || slices.ContainsFunc(advisory.Aliases, named)
}

// Covering returns the exception that covers a finding in a namespace, or nil. Get the image from ImageIn.
//
// An advisory that bundles several CVEs, as a distribution's erratum does, is covered by an exception for its own ID,
// or by one for each of the CVEs. The first of those to expire is returned.
func (s *Set) Covering(
	now time.Time, namespace string, advisory *catalogapi.Advisory, pkg catalogapi.Package, image Image,
) *stocktake.VulnerabilityException {
	if !s.Mentions(advisory) {
		return nil
	}
	find := func(name string) *stocktake.VulnerabilityException {
		return s.find(now, namespace, name, &pkg, image)
	}
	if found := find(advisory.ID); found != nil {
		return found
	}
	if advisory.IsBundle() {
		return coveringEveryCVE(advisory.Aliases, find)
	}
	for _, alias := range advisory.Aliases {
		// Two CVEs are two vulnerabilities, even if one advisory links them.
		if catalogapi.IsCVE(alias) && catalogapi.IsCVE(advisory.ID) {
			continue
		}
		if found := find(alias); found != nil {
			return found
		}
	}
	return nil
}

// find prefers the namespace's own exception to the installation's.
func (s *Set) find(
	now time.Time, namespace, name string, pkg *catalogapi.Package, image Image,
) *stocktake.VulnerabilityException {
	byNamespace := s.byAdvisory[strings.ToUpper(name)]
	for _, rules := range [...][]*rule{byNamespace[namespace], byNamespace[s.releaseNamespace]} {
		for _, r := range rules {
			if now.Before(r.object.Spec.ExpiresAt.Time) && r.pkg.selects(pkg) && r.image.selects(image) {
				return r.object
			}
		}
	}
	return nil
}

// NextExpiry returns the first time after now at which an exception expires, or zero if none will.
func (s *Set) NextExpiry(now time.Time) time.Time {
	if s == nil {
		return time.Time{}
	}
	if i := slices.IndexFunc(s.expiries, now.Before); i >= 0 {
		return s.expiries[i]
	}
	return time.Time{}
}

func coveringEveryCVE(
	aliases []string, find func(name string) *stocktake.VulnerabilityException,
) (earliest *stocktake.VulnerabilityException) {
	for _, alias := range aliases {
		if !catalogapi.IsCVE(alias) {
			continue
		}
		found := find(alias)
		if found == nil {
			return nil
		}
		if earliest == nil || found.Spec.ExpiresAt.Before(&earliest.Spec.ExpiresAt) {
			earliest = found
		}
	}
	return earliest
}
