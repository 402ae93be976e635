package engine

import (
	"cmp"
	"errors"

	v6 "github.com/anchore/grype/grype/db/v6"
	"github.com/anchore/grype/grype/vulnerability"
	"github.com/anchore/syft/syft/cpe"
	"gorm.io/gorm"
)

// errNoPackages is how the reader tells Grype that a search is over. An empty list would cost it another query.
var errNoPackages = v6.ErrOSNotPresent

// matchingReader saves most of matching's queries. It answers those about names that the database does not have. It
// also withholds KEV, EPSS and CWE data, which Grype would read for every advisory before it compares the versions.
type matchingReader struct {
	store
	names *database
}

func (r matchingReader) lacksProduct(product *cpe.Attributes) bool {
	return product != nil && product.Product != cpe.Any && !r.names.products.has(product.Product)
}

func (r matchingReader) lacks(names nameSet, p *v6.PackageSpecifier) bool {
	return p != nil && (p.Name != "" && !names.has(p.Name) || r.lacksProduct(p.CPE))
}

func (r matchingReader) GetAffectedPackages(
	p *v6.PackageSpecifier, options *v6.GetPackageOptions,
) ([]v6.AffectedPackageHandle, error) {
	if r.lacks(r.names.packages, p) {
		return nil, errNoPackages
	}
	return r.store.GetAffectedPackages(p, options)
}

func (r matchingReader) GetUnaffectedPackages(
	p *v6.PackageSpecifier, options *v6.GetPackageOptions,
) ([]v6.UnaffectedPackageHandle, error) {
	if r.lacks(r.names.unaffected, p) {
		return nil, errNoPackages
	}
	return r.store.GetUnaffectedPackages(p, options)
}

func (r matchingReader) GetAffectedCPEs(c *cpe.Attributes, options *v6.GetCPEOptions) ([]v6.AffectedCPEHandle, error) {
	if r.lacksProduct(c) {
		return nil, nil
	}
	return r.store.GetAffectedCPEs(c, options)
}

func (r matchingReader) GetUnaffectedCPEs(
	c *cpe.Attributes, options *v6.GetCPEOptions,
) ([]v6.UnaffectedCPEHandle, error) {
	if r.lacksProduct(c) {
		return nil, nil
	}
	return r.store.GetUnaffectedCPEs(c, options)
}

func (matchingReader) GetKnownExploitedVulnerabilities(string) ([]v6.KnownExploitedVulnerabilityHandle, error) {
	return nil, nil
}

func (matchingReader) GetEpss(string) ([]v6.EpssHandle, error) { return nil, nil }

func (matchingReader) GetCWEs(string) ([]v6.CWEHandle, error) { return nil, nil }

// metadataReader is for describing one advisory. It keeps the first error, which Grype would only log: a finding would
// then seem not to be exploited.
type metadataReader struct {
	store
	err error
}

func (r *metadataReader) GetKnownExploitedVulnerabilities(cve string) ([]v6.KnownExploitedVulnerabilityHandle, error) {
	entries, err := r.store.GetKnownExploitedVulnerabilities(cve)
	r.err = cmp.Or(r.err, err)
	return entries, err
}

func (r *metadataReader) GetEpss(cve string) ([]v6.EpssHandle, error) {
	scores, err := r.store.GetEpss(cve)
	if errors.Is(err, gorm.ErrRecordNotFound) {
		return nil, nil // The database has no scores at all.
	}
	r.err = cmp.Or(r.err, err)
	return scores, err
}

func (*metadataReader) GetCWEs(string) ([]v6.CWEHandle, error) { return nil, nil }

func (*metadataReader) GetArchitectureAliases() (map[string]string, error) { return nil, nil }

// watchedProvider is for matching one package. It keeps the first error, because most of Grype's matchers only log
// theirs, and report no findings.
type watchedProvider struct {
	vulnerability.Provider
	err error
}

func (p *watchedProvider) FindVulnerabilities(by ...vulnerability.Criteria) ([]vulnerability.Vulnerability, error) {
	found, err := p.Provider.FindVulnerabilities(by...)
	p.err = cmp.Or(p.err, err)
	return found, err
}
