package match

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
)

// installedPackage describes a package in a test's images.
type installedPackage struct {
	purl string
	// groupIsGuessed is true for a Maven package that has no POM.
	groupIsGuessed bool
	// image is the number of the image that contains the package.
	image int
}

// candidate returns the package as Syft lists it.
func (i installedPackage) candidate() Candidate {
	p := sbom.Package{PURL: i.purl}
	purl := sbom.ParsePURL(p)
	p.Name = purl.Name
	p.Version = purl.Version
	if p.Version == "" {
		p.Version = "UNKNOWN"
	}

	if purl.Type == "maven" && !i.groupIsGuessed {
		p.Group = purl.Namespace
	}
	if purl.Namespace != "" && slices.Contains([]string{"npm", "golang", "composer"}, purl.Type) {
		p.Name = purl.Namespace + "/" + purl.Name
	}
	return Candidate{Package: p, Images: []int{i.image}}
}

// result is a package that a search returns, either as a match or as a similar package.
type result struct {
	Name    string
	Kind    Kind
	Similar bool
}

var notFound []result

func exact(names ...string) []result      { return resultsLike(result{Kind: Exact}, names) }
func byUpstream(names ...string) []result { return resultsLike(result{Kind: Upstream}, names) }
func bySource(names ...string) []result   { return resultsLike(result{Kind: Source}, names) }
func possible(names ...string) []result   { return resultsLike(result{Kind: Possible}, names) }
func similar(names ...string) []result    { return resultsLike(result{Similar: true}, names) }

func resultsLike(template result, names []string) []result {
	var results []result
	for _, name := range names {
		template.Name = name
		results = append(results, template)
	}
	return results
}

// search works as the catalog does. It finds packages through their index keys, and lists similar packages only if
// nothing matches.
func search(index []Candidate, query, version string) ([]result, error) {
	q, err := Parse(query, version, nil)
	if err != nil {
		return nil, err
	}

	var results []result
	var candidates []Candidate
	var lookedUp []sbom.Package
	for _, entry := range index {
		foundByKey := isIndexedUnder(entry.Package, q.Keys)
		if !foundByKey && !isIndexedUnder(entry.Package, q.SimilarKeys) {
			continue
		}
		lookedUp = append(lookedUp, entry.Package)

		if kind := q.Match(entry.Package); kind != None && foundByKey {
			results = append(results, result{Name: entry.Name, Kind: kind})
		} else {
			candidates = append(candidates, entry)
		}
	}
	if err := q.Check(func() []sbom.Package { return lookedUp }); err != nil {
		return nil, err
	}

	if len(results) == 0 {
		for _, p := range q.Similar(candidates) {
			results = append(results, result{Name: p.Name, Similar: true})
		}
	}
	return results, nil
}

func isIndexedUnder(p sbom.Package, queryKeys func(allKeys []string) []string) bool {
	keys := Keys(p)
	return slices.ContainsFunc(queryKeys(keys), func(key string) bool { return slices.Contains(keys, key) })
}

type searchCase struct {
	query, version string
	want           []result
	// wantErr is a part of the expected error message.
	wantErr string
}

func (c searchCase) run(t *testing.T, index []Candidate) {
	t.Helper()
	got, err := search(index, c.query, c.version)
	if c.wantErr != "" {
		if err == nil || !strings.Contains(err.Error(), c.wantErr) {
			t.Errorf("search(%q, %q) = %v, %v; want an error with %q", c.query, c.version, got, err, c.wantErr)
		}
		return
	}

	if err != nil {
		t.Errorf("search(%q, %q): %v", c.query, c.version, err)
		return
	}
	if diff := cmp.Diff(c.want, got); diff != "" {
		t.Errorf("search(%q, %q) (-want +got):\n%s", c.query, c.version, diff)
	}
}

func runSearches(t *testing.T, packages []installedPackage, cases []searchCase) {
	t.Helper()
	var index []Candidate
	for _, p := range packages {
		index = append(index, p.candidate())
	}
	for _, c := range cases {
		c.run(t, index)
	}
}
