package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v6 "github.com/anchore/grype/grype/db/v6"
	"github.com/anchore/grype/grype/vulnerability"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// maxDescriptionBytes keeps out the stack traces that some descriptions end with.
const maxDescriptionBytes = 2000

type advisoryKey struct{ id, source string }

func (e *Engine) advisoryOf(reference vulnerability.Reference) (*catalogapi.Advisory, error) {
	key := advisoryKey{reference.ID, reference.Namespace}
	if known, found := e.advisories.get(key); found {
		return known, nil
	}
	a, err := e.database.describe(reference)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", reference.ID, err)
	}
	const structBytes = 160
	e.advisories.put(key, a, structBytes+textBytes(a.ID, a.Source, a.Description, a.URL)+textBytes(a.Aliases...))
	return a, nil
}

func (d *database) describe(reference vulnerability.Reference) (*catalogapi.Advisory, error) {
	metadata, err := d.metadataOf(reference)
	if err != nil {
		return nil, err
	}
	var own []string
	if record, _ := reference.Internal.(*v6.VulnerabilityHandle); record != nil && record.BlobValue != nil {
		own = record.BlobValue.Aliases
	}

	advisory := &catalogapi.Advisory{
		ID:             reference.ID,
		Source:         reference.Namespace,
		Aliases:        d.aliases.aliasesOf(reference.ID, own),
		Description:    metadata.Description,
		URL:            metadata.DataSource,
		Severity:       severityOf(metadata),
		CVSS:           baseScore(metadata),
		KnownExploited: len(metadata.KnownExploited) > 0,
		Risk:           metadata.RiskScore(),
	}
	for _, score := range metadata.EPSS {
		advisory.EPSS = max(advisory.EPSS, score.EPSS)
	}
	err = d.completeFromNVD(advisory)
	advisory.Description = cut(advisory.Description, maxDescriptionBytes)
	return advisory, err
}

// completeFromNVD is for distributions that publish no description or no score.
func (d *database) completeFromNVD(advisory *catalogapi.Advisory) error {
	cves := cvesAmong(append([]string{advisory.ID}, advisory.Aliases...))
	if len(cves) != 1 || advisory.Description != "" && advisory.CVSS != 0 {
		return nil
	}
	nvd, err := d.metadataOf(vulnerability.Reference{ID: cves[0], Namespace: "nvd:cpe"})
	if err != nil {
		return err
	}
	advisory.Description = cmp.Or(advisory.Description, nvd.Description)
	advisory.CVSS = cmp.Or(advisory.CVSS, baseScore(nvd))
	return nil
}

func (d *database) metadataOf(reference vulnerability.Reference) (*vulnerability.Metadata, error) {
	reader := &metadataReader{store: d.reader}
	//nolint:staticcheck // Its replacement is the metadata that matchingReader withholds.
	metadata, err := v6.NewVulnerabilityProvider(reader).VulnerabilityMetadata(reference)
	return metadata, cmp.Or(err, reader.err)
}

func severityOf(metadata *vulnerability.Metadata) catalogapi.Severity {
	rated := []catalogapi.Severity{
		catalogapi.SeverityCritical, catalogapi.SeverityHigh, catalogapi.SeverityMedium, catalogapi.SeverityLow,
		catalogapi.SeverityNegligible,
	}
	if severity := catalogapi.Severity(metadata.Severity); slices.Contains(rated, severity) {
		return severity
	}
	return catalogapi.SeverityUnknown
}

// baseScore returns the first score, which is the one that the source ranks highest.
func baseScore(metadata *vulnerability.Metadata) float64 {
	for _, score := range metadata.Cvss {
		if score.Metrics.BaseScore > 0 {
			return score.Metrics.BaseScore
		}
	}
	return 0
}

// cut shortens a text to about limit bytes.
func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
