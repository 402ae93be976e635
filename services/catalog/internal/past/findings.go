package past

import (
	"slices"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/vuln/exception"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/archive"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/exposure"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/history"
)

// Finding is a finding with the runs that have it.
type Finding struct {
	*exposure.Finding
	// FirstKnown is when the catalog first had the finding for any image. It is zero for an OSV record.
	FirstKnown time.Time
	// Runs returns sorted and distinct indexes into Selection.Runs. A year of all findings has too many to keep.
	Runs func() []int
}

// FindingsIn returns the distinct findings in the results of fragments that the finder has loaded.
func FindingsIn(results []archive.Result, finder *Finder) (findings []*Finding) {
	type key struct {
		advisory                  *catalogapi.Advisory
		name, version, purl, path string
	}
	fragments := map[key]*[]*archive.Result{}
	for i := range results {
		result := &results[i]
		for j := 0; j < len(result.Findings) && len(finder.postings[result.Fragment]) > 0; j++ {
			f := &result.Findings[j]
			k := key{f.Advisory, f.Package.Name, f.Package.Version, f.Package.PURL, f.Package.Path}
			if fragments[k] == nil {
				fragments[k] = new([]*archive.Result)
				findings = append(findings, &Finding{
					Finding:    &exposure.Finding{Advisory: f.Advisory, Package: &f.Package, Fix: f.Fix},
					FirstKnown: f.FirstKnown,
					Runs:       finder.runsWithAny(fragments[k]),
				})
			}
			*fragments[k] = append(*fragments[k], result)
		}
	}
	return findings
}

func (f *Finder) runsWithAny(results *[]*archive.Result) func() []int {
	return func() (runs []int) {
		for _, result := range *results {
			if found := f.RunsWith(result.Fragment); runs == nil {
				runs = found
			} else {
				runs = append(runs, found...)
			}
		}
		slices.Sort(runs)
		return slices.Compact(runs)
	}
}

// knownWith returns when the catalog first had both the finding and an SBOM from the given time, or zero.
func (f *Finding) knownWith(scannedAt history.Instant) time.Time {
	if f.FirstKnown.IsZero() {
		return time.Time{}
	}
	return inSeconds(max(history.At(f.FirstKnown), scannedAt))
}

// KnownAt returns when the catalog first had both a finding and the SBOM of one of a chain's runs, or zero.
func (s *Selection) KnownAt(f *Finding, chain *Chain) time.Time {
	first := history.Open
	for _, run := range chain.Runs {
		first = min(first, s.Runs[run].scannedAt())
	}
	return f.knownWith(first)
}

// Exceptions applies today's exceptions to runs.
type Exceptions struct {
	*exception.Set
	Now time.Time
}

// Covering returns a function that gives the exception, or nil, that covers a finding in the run with an index.
func (s *Selection) Covering(exceptions Exceptions, f *Finding) func(run int) *stocktake.VulnerabilityException {
	if !exceptions.Mentions(f.Advisory) {
		return func(int) *stocktake.VulnerabilityException { return nil }
	}
	return func(index int) *stocktake.VulnerabilityException {
		run := &s.Runs[index]
		image := exception.Image{Refs: []string{run.Image.Ref}, Digest: run.Sources[0].Image.ShownDigest()}
		namespace := run.Container.Namespace.Name
		if s.IsDeleted(run.Container.Namespace) {
			namespace = "" // The exceptions of a later namespace with that name do not apply.
		}
		return exceptions.Covering(exceptions.Now, namespace, f.Advisory, *f.Package, image)
	}
}
