package engine

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	syftpkg "github.com/anchore/syft/syft/pkg"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// reviewPeriod is how long after a CVE's publication an advisory about a library is still expected.
const reviewPeriod = 90 * 24 * time.Hour

// unreviewed maps a product to its recent CVEs that only the NVD or a distribution lists. Grype matches a library only
// against its ecosystem's advisories, which can follow days later. Until then, having no finding proves nothing.
type unreviewed map[string][]string

// loadUnreviewed counts a CVE as recent if the NVD does not have it yet. It needs the aliases.
func (d *database) loadUnreviewed(ctx context.Context, built time.Time) (unreviewed, error) {
	const query = `
		SELECT v.name, c.product FROM affected_cpe_handles a
			CROSS JOIN vulnerability_handles v ON v.id = a.vulnerability_id
			CROSS JOIN cpes c ON c.id = a.cpe_id
			WHERE v.published_date >= ?1
		UNION ALL
		SELECT v.name, p.name FROM vulnerability_handles v
			CROSS JOIN affected_package_handles a ON a.vulnerability_id = v.id
			CROSS JOIN packages p ON p.id = a.package_id
			WHERE v.provider_id != 'nvd' AND v.name LIKE 'CVE-%' AND NOT EXISTS (
				SELECT 1 FROM vulnerability_handles n WHERE n.name = v.name COLLATE NOCASE
					AND +n.provider_id = 'nvd' AND coalesce(n.published_date, '') < ?1)`
	var cve, name string
	byName := map[string][]string{}
	since := built.Add(-reviewPeriod).UTC().Format(time.DateOnly)
	err := d.forEachRow(ctx, query, []any{since}, []any{&cve, &name}, func() error {
		cves := byName[name]
		if !d.aliases.has(cve) && (len(cves) == 0 || cves[len(cves)-1] != cve) {
			byName[name] = append(cves, cve)
		}
		return nil
	})

	products := unreviewed{}
	for name, cves := range byName {
		product := productKey(packagingAffixes.ReplaceAllString(name, "$1$2"))
		products[product] = sortedSet(append(products[product], cves...))
	}
	return products, err
}

// packagingAffixes finds the library in the name of a distribution's package, such as node-lodash or libxstream-java.
var packagingAffixes = regexp.MustCompile(
	`^(?:lib(.+)-java|(?:apache|golang-.+|node|php|py3|python3?|ruby|rubygem|rust)-(.+))$`,
)

// productKey makes spring_framework equal to Spring-Framework, and tomcat10 to tomcat.
func productKey(name string) string {
	return strings.TrimRight(strings.ReplaceAll(strings.ToLower(name), "_", "-"), "0123456789.-")
}

// gapsOf returns a gap for each product that one of the libraries could be.
func (u unreviewed) gapsOf(packages []*imagePackage) (found []catalogapi.MatchGap) {
	libraryOf := map[string]string{}
	for _, p := range packages {
		for _, product := range p.products {
			if u[product] != nil && libraryOf[product] == "" {
				libraryOf[product] = p.subject.Name
			}
		}
	}

	const message = "Only the NVD or a distribution lists the advisory so far, for %.100q, which may be the library " +
		"%.100q. Use find, or give its OSV record to affected -f."
	for _, product := range slices.Sorted(maps.Keys(libraryOf)) {
		found = append(found, catalogapi.MatchGap{
			Kind:       catalogapi.GapLibraryNotEvaluated,
			Message:    fmt.Sprintf(message, product, libraryOf[product]),
			Advisories: u[product],
		})
	}
	return found
}

// possibleProducts returns a sorted set of product keys.
func possibleProducts(library subject) []string {
	names := append(make([]string, 0, len(library.CPEs)+2), library.Name)
	switch library.Type {
	case syftpkg.JavaPkg:
		project, _, _ := strings.Cut(library.Name, "-")
		names = append(names, project)
	case syftpkg.GoModulePkg:
		names = append(names, path.Base(library.Name))
	default:
	}
	for _, name := range library.CPEs {
		_, rest, _ := strings.Cut(strings.TrimPrefix(name, "cpe:2.3:a:"), ":")
		product, _, _ := strings.Cut(rest, ":")
		names = append(names, product)
	}
	for i, name := range names {
		names[i] = productKey(name)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(product string) bool { return product == "" })
}
