package match

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/stocktake-k8s/stocktake/internal/sbom/versions"
)

// maxQuery bounds the work of a search.
const maxQuery = 2000

// Parse reads a search as people paste it. packages is a list of names, package URLs, coordinates or
// file names, each with any versions. version applies to them all.
func Parse(packages, version string, licenses []string) (q *Query, err error) {
	if size := len(packages) + len(version) + len(strings.Join(licenses, ",")); size > maxQuery {
		return nil, fmt.Errorf("the search has %d bytes, over the limit of %d: split it", size, maxQuery)
	}
	q = &Query{tested: map[string]Kind{}}
	if q.within, err = versions.Parse(clean(version)); err != nil {
		return nil, err
	} else if q.licenses, err = parseLicenses(licenses); err != nil {
		return nil, err
	}
	if packages = strings.TrimSpace(packages); packages == "" && !q.HasLicenses() {
		return nil, errors.New("give a package's name or URL, or a licence")
	} else if packages == "" {
		return q, q.within.Ambiguous()
	}
	// A package may be named anything, so the text is also looked for as it stands.
	literal := target{name: strings.ToLower(packages), within: q.within}
	items := splitList(clean(packages))
	if len(items) == 0 {
		items = []string{packages}
	}
	for _, item := range items {
		if err := q.add(item, literal); err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(q.targets, func(t target) bool { return t.name == literal.name }) {
		q.targets = append(q.targets, literal)
	}
	return q, nil
}

var (
	advisory = regexp.MustCompile(`(?i)(?:^|[\s/=(])((?:CVE|GO|RUSTSEC|PYSEC|OSV|MAL|ALAS[0-9]*|ELSA|[AR]L?H?SA|SUSE-SU|TEMP)[- ][0-9]{4}[-:][0-9]+|GHSA(?:-[0-9a-z]{4}){3}|(?:DSA|DLA|USN|CWE)-[0-9]+|SNYK-[A-Z]+-.*-[0-9]+)`)
	// nicknames are those of advisories that are better known than their packages.
	nicknames  = regexp.MustCompile(`(?i)^(log4shell|spring4shell|text4shell|heartbleed|shellshock|regresshion|react2shell)$`)
	notPackage = regexp.MustCompile(`(?i)^(?:cpe:|sha256:)|@sha256:`)
)

// add reads one item of the list.
func (q *Query) add(item string, literal target) error {
	if found := advisory.FindStringSubmatch(item); found != nil {
		return fmt.Errorf("%.100q is an advisory: give the package and the versions that it names, as in 'lodash <4.17.21'", found[1])
	} else if notPackage.MatchString(item) {
		return fmt.Errorf("%.100q is a CPE or an image: give a package's name or URL, as in 'lodash <4.17.21'", item)
	}
	targets, doubted := readItem(item)
	if nicknames.MatchString(item) {
		doubted = fmt.Errorf("%.100q is an advisory: give the package and the versions that it names, as in 'log4j-core <2.17.1'", item)
	}
	// A name that is really in use settles the doubt, whatever its version.
	evidence := []target{{name: literal.name}}
	if len(targets) > 0 {
		evidence = append(evidence, target{kind: targets[0].kind, name: targets[0].name})
	}
	targets, err := restrict(targets, q.within)
	if err != nil {
		doubted, evidence = err, evidence[:1]
	}
	if doubted != nil {
		q.doubts = append(q.doubts, doubt{err: doubted, targets: append(evidence, targets...), least: Possible})
	}
	for _, t := range targets {
		if err := t.within.Ambiguous(); err != nil {
			q.doubts = append(q.doubts, doubt{err: err, targets: targets, least: Source})
		}
	}
	q.targets = append(q.targets, targets...)
	return nil
}

// restrict adds a range to each reading, and drops those that it contradicts. It fails if that is all of them.
func restrict(targets []target, within versions.Range) (kept []target, err error) {
	for _, t := range targets {
		if t.within, err = t.within.And(within); err == nil {
			kept = append(kept, t)
		}
	}
	if kept == nil {
		return nil, err
	}
	return kept, nil
}

var typography = strings.NewReplacer("≤", "<=", "≥", ">=", "‐", "-", "−", "-", "&lt;", "<", "&gt;", ">", "\t", " ", "\r", "")

// clean undoes what web pages, chat and word processors do to a text.
func clean(text string) string {
	return strings.Trim(strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) || strings.ContainsRune("\"'`“”‘’", r) {
			return -1
		}
		return r
	}, typography.Replace(norm.NFKC.String(text))), " \n,;")
}

var (
	listSeparator = regexp.MustCompile(`[,;\n]`)
	// moreBounds matches what follows a comma inside a range.
	moreBounds = regexp.MustCompile(`^\s*(?:[<>=!\[\]()]|v?[0-9]+(?:$|[.\s\])]))`)
)

func splitList(text string) (items []string) {
	for _, piece := range listSeparator.Split(strings.ReplaceAll(text, " pkg:", ",pkg:"), -1) {
		if last := len(items) - 1; last >= 0 && moreBounds.MatchString(piece) {
			items[last] += "," + piece
		} else if piece = strings.TrimRight(strings.TrimSpace(piece), "."); piece != "" {
			items = append(items, piece)
		}
	}
	return items
}
