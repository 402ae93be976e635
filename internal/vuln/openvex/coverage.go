package openvex

import (
	"maps"
	"slices"
	"strings"

	"github.com/openvex/go-vex/pkg/vex"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/vuln/exception"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// coverage holds the findings that one exception covers.
type coverage struct {
	// packages holds package URLs, by the package URL of their image.
	packages map[string]sets.Set[string]
	// names holds the names under which the database has the vulnerability.
	names sets.Set[string]
}

// coverageByID is keyed by the exception's ID.
func coverageByID(exceptions []catalogapi.Exception, result *catalogapi.FindingsResult) map[string]*coverage {
	byID := map[string]*coverage{}
	if result == nil {
		return byID
	}
	// An exception that covers nothing now still gets the names that other findings show for its advisory.
	byAdvisory := map[string][]*coverage{}
	for i := range exceptions {
		c := &coverage{packages: map[string]sets.Set[string]{}, names: sets.New[string]()}
		name := strings.ToUpper(exceptions[i].Advisory)
		byID[exceptions[i].ID], byAdvisory[name] = c, append(byAdvisory[name], c)
	}
	for i := range result.Advisories {
		for _, c := range byAdvisory[strings.ToUpper(result.Advisories[i].ID)] {
			c.addNames(&result.Advisories[i])
		}
	}

	for i := range result.Findings {
		finding := &result.Findings[i]
		for _, occurrence := range finding.In {
			for namespace, index := range occurrence.ExceptedIn {
				id := result.Exceptions[index].ID
				if byID[id] == nil {
					continue // created after the exceptions were listed
				}
				in := exception.ImageIn(namespace, &result.Images[occurrence.Image])
				byID[id].add(&result.Advisories[finding.Advisory], finding.Package.PURL, in)
			}
		}
	}
	return byID
}

// addNames takes an advisory's ID and its one CVE. Any other alias could stand for more vulnerabilities, as the ID of
// a bundle does.
func (c *coverage) addNames(advisory *catalogapi.Advisory) {
	if !advisory.IsBundle() {
		c.names.Insert(advisory.ID, advisory.CommonName())
	}
}

func (c *coverage) add(advisory *catalogapi.Advisory, purl string, in exception.Image) {
	c.addNames(advisory)
	for _, ref := range in.Refs {
		parsed, err := parseRef(ref)
		// Without a package URL or a digest, the product would stand for more than the finding.
		if err != nil || purl == "" || in.Digest == "" {
			continue
		}
		parsed.tag, parsed.digest = "", in.Digest
		product := parsed.purl()
		if c.packages[product] == nil {
			c.packages[product] = sets.New[string]()
		}
		c.packages[product].Insert(purl)
	}
}

func (c *coverage) products() (products []vex.Product) {
	for _, id := range slices.Sorted(maps.Keys(c.packages)) {
		products = append(products, newProduct(id, sets.List(c.packages[id])))
	}
	return products
}

// vulnerability adds the database's names as aliases, and takes their letter case. Other tools compare names exactly.
func (c *coverage) vulnerability(name string) vex.Vulnerability {
	if prefix, rest, _ := strings.Cut(name, "-"); strings.EqualFold(prefix, "CVE") {
		name = "CVE-" + rest
	}
	vulnerability := vex.Vulnerability{Name: vex.VulnerabilityID(name)}
	for _, other := range sets.List(c.names) {
		if strings.EqualFold(other, name) {
			vulnerability.Name = vex.VulnerabilityID(other)
		} else {
			vulnerability.Aliases = append(vulnerability.Aliases, vex.VulnerabilityID(other))
		}
	}
	return vulnerability
}
