package exception

import (
	"errors"
	"fmt"
	"strings"

	"github.com/anchore/packageurl-go"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// packageSelector selects packages by name, or by package URL.
type packageSelector struct {
	name string
	// matchesPURL is nil for a selector that is a plain name.
	matchesPURL func(string) bool
}

// parsePackage returns nil for an empty text.
func parsePackage(text string) (*packageSelector, error) {
	switch {
	case text == "":
		return nil, nil
	case len(text) > maxPackageLength:
		return nil, fmt.Errorf("it is longer than %d bytes", maxPackageLength)
	case strings.Contains(text, "*"):
		return nil, errors.New("wildcards are not supported: leave it out to cover every package")
	case strings.HasPrefix(text, "pkg:"):
		want, err := ParsePURL(text)
		if err != nil {
			return nil, err
		}
		return selectPURL("", want), nil
	case strings.Contains(text[1:], "@"):
		return nil, errors.New("a version needs a package URL, as in pkg:npm/lodash@4.17.20")
	}

	// Advisories name a Java package by its Maven coordinates.
	if group, artifact, ok := strings.Cut(text, ":"); ok {
		return selectPURL(text, packageurl.PackageURL{Type: packageurl.TypeMaven, Namespace: group, Name: artifact}), nil
	}
	return &packageSelector{name: text}, nil
}

// ParsePURL reads a package URL. It accepts an npm scope whose @ is not escaped, because people write it so.
func ParsePURL(text string) (packageurl.PackageURL, error) {
	purl, err := packageurl.FromString(strings.Replace(text, "/@", "/%40", 1))
	if err != nil {
		return purl, fmt.Errorf("not a package URL such as pkg:npm/lodash@4.17.20: %.200q", err.Error())
	}
	return purl, nil
}

func selectPURL(name string, want packageurl.PackageURL) *packageSelector {
	return &packageSelector{name: name, matchesPURL: memoize(func(text string) bool {
		got, err := ParsePURL(text)
		return err == nil && includes(want, got)
	})}
}

// includes reports whether got has every part that want has. That is also how OpenVEX compares package URLs.
func includes(want, got packageurl.PackageURL) bool {
	qualifiers := got.Qualifiers.Map()
	for _, qualifier := range want.Qualifiers {
		if qualifiers[qualifier.Key] != qualifier.Value {
			return false
		}
	}
	return want.Type == got.Type &&
		strings.EqualFold(want.Namespace, got.Namespace) &&
		strings.EqualFold(want.Name, got.Name) &&
		(want.Version == "" || want.Version == got.Version) &&
		(want.Subpath == "" || want.Subpath == got.Subpath)
}

func (s *packageSelector) selects(pkg *catalogapi.Package) bool {
	if s == nil || (s.name != "" && strings.EqualFold(s.name, pkg.Name)) {
		return true
	}
	return s.matchesPURL != nil && s.matchesPURL(pkg.PURL)
}
