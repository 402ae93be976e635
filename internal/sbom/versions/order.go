package versions

import "errors"

var errUnordered = errors.New("the version is unknown, a placeholder or a commit")

// Compare orders an installed version against a bound that names one release exactly, as those of an advisory's record
// do. It ignores a revision or build number that only the version has. It returns an error if they cannot be ordered.
func (s Scheme) Compare(version, bound string) (int, error) {
	version, bound = trimPrefix(version), trimPrefix(bound)
	if version == bound && version != "" {
		return equal, nil
	}
	if !canBeOrdered(version, bound) {
		return 0, errUnordered
	}
	if s.revision != nil && !s.revision.MatchString(bound) {
		version = s.revision.ReplaceAllString(version, "")
	}
	return s.compareFull(version, bound)
}

// IsValid reports whether a bound is a version by the ecosystem's rules.
func (s Scheme) IsValid(bound string) bool {
	bound = trimPrefix(bound)
	_, err := s.compareFull(bound, bound)
	return err == nil && startsWithDigit(bound)
}

// Order compares two releases, for sorting. It uses the generic order if either is not valid in the ecosystem.
func (s Scheme) Order(a, b string) int {
	a, b = trimPrefix(a), trimPrefix(b)
	order, err := s.compareFull(a, b)
	if err != nil {
		order, _ = compareLoosely(a, b) // It cannot fail.
	}
	return order
}
