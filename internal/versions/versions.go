// Package versions tests a package's version against a range, by its own ecosystem's rules.
package versions

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	pep440 "github.com/aquasecurity/go-pep440-version"
	semantic "github.com/aquasecurity/go-version/pkg/version"
	apk "github.com/knqyf263/go-apk-version"
	deb "github.com/knqyf263/go-deb-version"
	rpm "github.com/knqyf263/go-rpm-version"
	maven "github.com/masahiro331/go-mvn-version"
)

// Range is alternatives, each of which is bounds that must all hold. The zero Range holds every version.
type Range [][]bound

type bound struct{ operator, version string }

var boundText = regexp.MustCompile(`^(<=|>=|==|!=|<|>|=)?\s*((?:v|go)?[0-9][^\s,<>=|*]*)(?:[\s,]+|$)`)

// Parse reads a range such as "<2.17.1", ">=2.0, <2.3.2 || =2.15.0" or "1.2.3".
func Parse(text string) (r Range, err error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	for alternative := range strings.SplitSeq(text, "||") {
		var bounds []bound
		for rest := strings.TrimSpace(alternative); rest != "" || bounds == nil; {
			found := boundText.FindStringSubmatch(rest)
			if found == nil || strings.HasSuffix(strings.ToLower(found[2]), ".x") {
				return nil, fmt.Errorf("the version range %.100q cannot be read at %.40q: write bounds with <, <=, >, >=, = or !=, as in '>=2.0, <2.17.1'", text, rest)
			}
			bounds, rest = append(bounds, bound{cmp.Or(found[1], "="), found[2]}), rest[len(found[0]):]
		}
		if len(bounds) > 1 && slices.ContainsFunc(bounds, func(b bound) bool { return strings.Trim(b.operator, "=") == "" }) {
			return nil, fmt.Errorf("the version range %.100q asks for one version and more at once: put || between alternatives", text)
		}
		r = append(r, bounds)
	}
	return r, nil
}

// Holds reports whether a version is in the range. kind is the type of its package URL. It fails
// for a version, or a bound, that the ecosystem has no order for.
func (r Range) Holds(kind, version string) (bool, error) {
	for _, bounds := range r {
		holds := true
		for _, b := range bounds {
			order, err := compare(kind, version, b.version)
			if err != nil {
				return false, err
			}
			holds = holds && b.accepts(order)
		}
		if holds {
			return true, nil
		}
	}
	return r == nil, nil
}

var packaging = regexp.MustCompile(`^[0-9]+:|(\+(dfsg|ds)[^-]*)?-[^-]*$`)

// Nearly reports whether a distribution's version would be in the range but for its epoch or its
// revision, which advisories often leave out.
func (r Range) Nearly(kind, version string) bool {
	if kind != "deb" && kind != "rpm" && kind != "apk" {
		return false
	}
	upstream, _ := r.Holds(kind, packaging.ReplaceAllString(version, ""))
	revised, _ := r.Holds(kind, version[strings.Index(version, ":")+1:])
	return upstream && !r.names("-:") || revised && !r.names(":")
}

// names reports whether a bound has one of the characters.
func (r Range) names(characters string) bool {
	return slices.ContainsFunc(slices.Concat(r...), func(b bound) bool { return strings.ContainsAny(b.version, characters) })
}

func (b bound) accepts(order int) bool {
	if b.operator == "!=" {
		return order != 0
	}
	return strings.Contains(b.operator, [3]string{"<", "=", ">"}[cmp.Compare(order, 0)+1])
}

var numbered = regexp.MustCompile(`^(?:v|go)?([0-9].*)$`)

func compare(kind, a, b string) (int, error) {
	left, right := numbered.FindStringSubmatch(a), numbered.FindStringSubmatch(b)
	if left == nil || right == nil {
		return 0, fmt.Errorf("%.100q is not a version", a)
	}
	switch a, b = left[1], right[1]; kind {
	case "deb":
		return parsed(a, b, deb.NewVersion, func(a, b deb.Version) int { return a.Compare(b) })
	case "apk":
		return parsed(a, b, apk.NewVersion, func(a, b apk.Version) int { return a.Compare(b) })
	case "pypi":
		if !strings.Contains(b, "+") { // a local label counts only against another
			a, _, _ = strings.Cut(a, "+")
		}
		return parsed(a, b, pep440.Parse, pep440.Version.Compare)
	case "maven":
		return parsed(a, b, maven.NewVersion, maven.Version.Compare)
	case "golang", "npm", "cargo", "nuget", "composer", "gem", "hex", "pub", "swift", "cocoapods":
		return parsed(a, b, semantic.Parse, semantic.Version.Compare)
	}
	// rpm's rules put anything in order, and 1.1.1k after 1.1.1, as most programs mean it.
	first := rpm.NewVersion(a)
	return first.Compare(rpm.NewVersion(b)), nil
}

func parsed[V any](a, b string, parse func(string) (V, error), compare func(V, V) int) (int, error) {
	left, err := parse(a)
	right, rightErr := parse(b)
	if err = errors.Join(err, rightErr); err != nil {
		return 0, err
	}
	return compare(left, right), nil
}
