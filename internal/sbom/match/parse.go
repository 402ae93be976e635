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

// maxQueryBytes limits the work that one search can cause.
const maxQueryBytes = 2000

var (
	// advisoryNickname matches vulnerabilities that are better known than their packages. Example: "Log4Shell".
	advisoryNickname = regexp.MustCompile(
		`(?i)^(log4shell|spring4shell|text4shell|heartbleed|shellshock|regresshion|react2shell)$`)
	// cpeOrImageDigest matches identifiers that are not packages. Examples: "cpe:2.3:a:lodash", "nginx@sha256:4c0f".
	cpeOrImageDigest = regexp.MustCompile(`(?i)^(?:cpe:|sha256:)|@sha256:`)
	// listSeparator matches the character between the packages of a list. Example: the "," of "lodash,minimist".
	listSeparator = regexp.MustCompile(`[,;\n]`)
	// rangeContinuation matches text after a comma that continues a version range and does not start a new package.
	// Example: the " <2.15" of "log4j-core >=2.0, <2.15".
	rangeContinuation = regexp.MustCompile(`^\s*(?:[<>=!\[\]()]|v?[0-9]+(?:$|[.\s\])]))`)
)

// Parse reads a search in the forms that people paste. packages is a list of names, package URLs, Maven coordinates
// or file names, each with an optional version range. version is a range that applies to all of them.
func Parse(packages, version string, licenses []string) (*Query, error) {
	size := len(packages) + len(version) + len(strings.Join(licenses, ","))
	if size > maxQueryBytes {
		return nil, fmt.Errorf("the search has %d bytes, over the limit of %d: split it", size, maxQueryBytes)
	}

	versionRange, err := versions.Parse(cleanPastedText(version))
	if err != nil {
		return nil, err
	}
	licensePatterns, err := parseLicenses(licenses)
	if err != nil {
		return nil, err
	}
	q := &Query{versions: versionRange, licenses: licensePatterns, licenseCache: map[string]Kind{}}

	packages = strings.TrimSpace(packages)
	if packages == "" {
		if !q.HasLicenses() {
			return nil, errors.New("give a package's name or URL, or a licence")
		}
		return q, q.versions.Ambiguous()
	}

	if err := q.addPackages(packages); err != nil {
		return nil, err
	}
	return q, nil
}

// addPackages adds the targets for a list of packages.
func (q *Query) addPackages(list string) error {
	// A package can have any name, so the whole text is also searched for as one literal name.
	literalName := strings.ToLower(list)

	items := splitList(cleanPastedText(list))
	if len(items) == 0 {
		items = []string{list}
	}
	if err := checkHasNoAdvisory(items); err != nil {
		return err
	}
	for _, item := range items {
		if err := checkIsPackage(item); err != nil {
			return err
		}
		q.addItem(item, literalName)
	}

	if !slices.ContainsFunc(q.targets, func(t target) bool { return t.name == literalName }) {
		q.targets = append(q.targets, target{name: literalName, versions: q.versions})
	}
	return nil
}

// checkHasNoAdvisory rejects a list that names an advisory. Callers pass one that stands alone on to affected, so the
// error says what to leave out.
func checkHasNoAdvisory(items []string) error {
	text := hyphenateIDs(strings.Join(items, " , "))
	groups := advisoryID.FindStringSubmatch(text)
	switch {
	case groups == nil:
		return nil
	case !wholeAdvisoryID.MatchString(groups[1]): // a weakness, which affected does not take
		return advisoryError(groups[1], "lodash <4.17.21")
	case len(anyAdvisoryID.FindAllString(text, 2)) > 1:
		return fmt.Errorf("the search names several advisories: ask about one advisory at a time, such as %.100s", groups[1])
	}
	return fmt.Errorf("%.100q is an advisory: search for it alone, and leave the version, licence or package out",
		groups[1])
}

// checkIsPackage rejects an item that identifies something other than a package.
func checkIsPackage(item string) error {
	if cpeOrImageDigest.MatchString(item) {
		return fmt.Errorf("%.100q is a CPE or an image: give a package's name or URL, as in 'lodash <4.17.21'", item)
	}
	return nil
}

func advisoryError(advisory, example string) error {
	return fmt.Errorf("%.100q is an advisory: give the package and the versions that it names, as in '%s'",
		advisory, example)
}

// addItem adds the targets for one item of the list. It leaves errors for Check to report, because text that does
// not parse may still be the name of a real package.
func (q *Query) addItem(item, literalName string) {
	targets, mistake := parseItem(item)
	if advisoryNickname.MatchString(item) {
		mistake = advisoryError(item, "log4j-core <2.17.1")
	}
	if err := checkMisspeltID(item); err != nil {
		mistake = err
	}

	// A package with one of these names, in any version, shows that the item was not a mistake.
	evidence := []target{{name: literalName}}
	restricted, err := restrictVersions(targets, q.versions)
	switch {
	case err != nil:
		// The two ranges contradict each other, which is a mistake even if the item's package exists.
		mistake = err
	case len(targets) > 0:
		evidence = append(evidence, target{purlType: targets[0].purlType, name: targets[0].name})
	}

	if mistake != nil {
		q.suspect(mistake, append(evidence, restricted...), Possible)
	}
	for _, t := range restricted {
		if err := t.versions.Ambiguous(); err != nil {
			q.suspect(err, restricted, Source)
		}
	}
	q.targets = append(q.targets, restricted...)
}

func (q *Query) suspect(err error, evidence []target, minKind Kind) {
	q.suspectedMistakes = append(q.suspectedMistakes, suspectedMistake{err: err, targets: evidence, minKind: minKind})
}

// restrictVersions intersects each target's range with another range, and drops the targets that have no version
// left. It returns an error if it drops them all.
func restrictVersions(targets []target, versionRange versions.Range) ([]target, error) {
	var kept []target
	var err error
	for _, t := range targets {
		t.versions, err = t.versions.And(versionRange)
		if err == nil {
			kept = append(kept, t)
		}
	}
	if kept == nil {
		return nil, err
	}
	return kept, nil
}

// splitList splits a list of packages, but keeps the comma-separated bounds of a version range together.
func splitList(list string) []string {
	list = strings.ReplaceAll(list, " pkg:", ",pkg:")

	var items []string
	for _, piece := range listSeparator.Split(list, -1) {
		if len(items) > 0 && rangeContinuation.MatchString(piece) {
			items[len(items)-1] += "," + piece
			continue
		}
		if item := strings.TrimRight(strings.TrimSpace(piece), "."); item != "" {
			items = append(items, item)
		}
	}
	return items
}

var typographyToASCII = strings.NewReplacer(
	"≤", "<=",
	"≥", ">=",
	"\u2010", "-", // hyphen
	"\u2212", "-", // minus sign
	"&lt;", "<",
	"&gt;", ">",
	"\t", " ",
	"\r", "",
)

// cleanPastedText removes the quotes, invisible characters and typography that web pages, chat tools and word
// processors add.
func cleanPastedText(text string) string {
	text = typographyToASCII.Replace(norm.NFKC.String(text))
	text = strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) || strings.ContainsRune("\"'`“”‘’", r) {
			return -1
		}
		return r
	}, text)
	return strings.Trim(text, " \n,;")
}
