package matchapi

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// Batch holds the results of several SBOMs. Images share most of their advisories, so each is listed once.
type Batch struct {
	DatabaseID string                 `json:"databaseID"`
	Advisories []*catalogapi.Advisory `json:"advisories"`
	// Results is keyed by the SBOM's checksum.
	Results map[string]packedResult `json:"results"`
}

type packedResult struct {
	Findings []packedFinding       `json:"findings"`
	Gaps     []catalogapi.MatchGap `json:"gaps,omitempty"`
	Layers   []string              `json:"layers,omitempty"`
}

type packedFinding struct {
	// Advisory is an index into Batch.Advisories.
	Advisory int                `json:"advisory"`
	Package  catalogapi.Package `json:"package"`
	Fix      catalogapi.Fix     `json:"fix"`
	Layer    string             `json:"layer,omitempty"`
}

// Pack returns the batch of the results, which are keyed by checksum.
func Pack(databaseID string, results map[string]*vuln.Result) *Batch {
	batch := &Batch{DatabaseID: databaseID, Results: make(map[string]packedResult, len(results))}
	indexesByID := map[string][]int{}
	for checksum, result := range results {
		findings := make([]packedFinding, len(result.Findings))
		for i, finding := range result.Findings {
			advisory := batch.indexOf(finding.Advisory, indexesByID)
			findings[i] = packedFinding{Advisory: advisory, Package: finding.Package, Fix: finding.Fix, Layer: finding.Layer}
		}
		batch.Results[checksum] = packedResult{Findings: findings, Gaps: result.Gaps, Layers: result.Layers}
	}
	return batch
}

// indexOf adds an advisory unless the batch has an equal one. Records with the same ID can differ in any other field.
func (b *Batch) indexOf(advisory *catalogapi.Advisory, indexesByID map[string][]int) int {
	for _, index := range indexesByID[advisory.ID] {
		if listed := b.Advisories[index]; listed == advisory || reflect.DeepEqual(listed, advisory) {
			return index
		}
	}
	indexesByID[advisory.ID] = append(indexesByID[advisory.ID], len(b.Advisories))
	b.Advisories = append(b.Advisories, advisory)
	return len(b.Advisories) - 1
}

// Unpack is the inverse of Pack.
func (b *Batch) Unpack() (map[string]*vuln.Result, error) {
	if slices.ContainsFunc(b.Advisories, func(a *catalogapi.Advisory) bool { return a == nil || a.ID == "" }) {
		return nil, errors.New("an advisory has no ID")
	}
	results := make(map[string]*vuln.Result, len(b.Results))
	for checksum, packed := range b.Results {
		findings := make([]vuln.Finding, len(packed.Findings))
		for i, finding := range packed.Findings {
			if finding.Advisory < 0 || finding.Advisory >= len(b.Advisories) {
				return nil, fmt.Errorf("a finding refers to the advisory %d, which the batch lacks", finding.Advisory)
			}
			advisory := b.Advisories[finding.Advisory]
			findings[i] = vuln.Finding{Advisory: advisory, Package: finding.Package, Fix: finding.Fix, Layer: finding.Layer}
		}
		results[checksum] = &vuln.Result{Findings: findings, Gaps: packed.Gaps, Layers: packed.Layers}
	}
	return results, nil
}

// Failure returns the result of an SBOM that could not be matched at all.
func Failure(message string) *vuln.Result {
	return &vuln.Result{Gaps: []catalogapi.MatchGap{{Kind: catalogapi.GapMatcherError, Message: message}}}
}
