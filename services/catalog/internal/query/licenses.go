package query

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/past"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/summary"
)

// Licenses is the licences of the packages that a question is about.
type Licenses struct {
	catalogapi.Verdict
	Gaps catalogapi.Gaps
	// Known has the licence with the most workloads first.
	Known   []summary.License
	Unknown summary.License

	size     int
	packages func(context.Context, []index.ID) ([]index.Entry, error)
}

// licenseSource is the packages of some images, now or in the past.
type licenseSource struct {
	*summary.Inventory
	byLicense map[string][]index.ID
	// all may have packages that are in none of the images.
	all    []index.ID
	usesOf func(index.ID) []summary.Use
}

// Licenses counts the packages and workloads that have each licence. It ignores the request's filters of findings.
func (v *View) Licenses(ctx context.Context, request catalogapi.FindingsQuery) (*Licenses, error) {
	return memoized(ctx, v, "licenses", request, func(ctx context.Context) (*Licenses, error) {
		if !request.IsZero() {
			return v.pastLicenses(ctx, request)
		}
		s, err := v.selectImages(request)
		if err != nil {
			return nil, err
		}
		inv, finder := inventoryOf(s), newImageFinder(v.postings, s.images)
		source := licenseSource{Inventory: inv.Inventory, all: v.postings.packages(), byLicense: v.catalog.Index.ByLicense()}
		var uses []summary.Use
		source.usesOf = func(id index.ID) []summary.Use {
			uses = uses[:0]
			for _, image := range finder.imagesWith(id) {
				uses = append(uses, inv.uses[image]...)
			}
			return uses
		}
		return source.count(s.gaps, v.catalog.Index.Entries), nil
	})
}

func (v *View) pastLicenses(ctx context.Context, request catalogapi.FindingsQuery) (*Licenses, error) {
	s, err := v.past().selectRuns(request, past.Request{})
	if err != nil {
		return nil, err
	}
	source := licenseSource{byLicense: v.catalog.Archive.ByLicense()}
	if source.Inventory, err = inventoryOfRuns(s.Selection); err != nil {
		return nil, err
	}
	indexed := v.skipIndexed(s.Selection)
	finder := s.PackageFinder()
	archived, err := finder.LoadAll(ctx)
	if err != nil {
		return nil, err
	}

	var uses []summary.Use
	source.all = append(archived, v.postings.packages()...)
	source.usesOf = func(id index.ID) []summary.Use {
		uses = uses[:0]
		for _, runs := range [][]int{finder.RunsWith(id), indexed.imagesWith(id)} {
			for _, run := range runs {
				uses = append(uses, summary.Use(run))
			}
		}
		return uses
	}
	return source.count(s.gaps, v.catalog.Archive.Packages), nil
}

// skipIndexed has a selection skip the SBOMs whose packages are in memory, and returns a finder of their runs.
func (v *View) skipIndexed(s *past.Selection) *imageFinder {
	numbers := map[string]int32{}
	for _, image := range v.used {
		for i, document := range image.documents {
			numbers[document.Checksum()] = image.documentNumbers[i]
		}
	}
	s.Skips = func(source *past.Source) bool {
		_, isIndexed := numbers[source.Image.Checksum]
		return isIndexed
	}

	finder := &imageFinder{postings: v.postings, byDocument: make([][]int, v.postings.size()), imageCount: len(s.Runs)}
	for i := range s.Runs {
		for j := range s.Runs[i].Sources {
			if number, ok := numbers[s.Runs[i].Sources[j].Image.Checksum]; ok {
				finder.byDocument[number] = append(finder.byDocument[number], i)
			}
		}
	}
	return finder
}

func (s *licenseSource) count(
	gaps catalogapi.Gaps, packages func(context.Context, []index.ID) ([]index.Entry, error),
) *Licenses {
	result, unlicensed := &Licenses{Gaps: gaps, size: s.Size(), packages: packages}, sets.New(s.all...)
	for name, ids := range s.byLicense {
		unlicensed.Delete(ids...)
		if license := s.CountLicense(name, ids, s.usesOf); len(license.Packages) > 0 {
			result.Known = append(result.Known, license)
		}
	}
	slices.SortFunc(result.Known, func(a, b summary.License) int {
		return cmp.Or(cmp.Compare(len(b.Workloads), len(a.Workloads)), cmp.Compare(len(b.Packages), len(a.Packages)),
			cmp.Compare(a.Name, b.Name))
	})
	result.Unknown = s.CountLicense("", unlicensed.UnsortedList(), s.usesOf)

	gaps.UnknownLicenses = len(result.Unknown.Packages)
	result.Verdict = inventory.DecideList(len(result.Known), "licence", gaps)
	return result
}

// Named returns a licence, which has nothing if no package has it. The name "" is for the unknown.
func (l *Licenses) Named(name string) summary.License {
	if name == "" {
		return l.Unknown
	}
	if i := slices.IndexFunc(l.Known, func(known summary.License) bool { return known.Name == name }); i >= 0 {
		return l.Known[i]
	}
	return summary.License{Name: name}
}

// LicensedPackages returns the packages of one of the request's Licenses, sorted by name.
func (v *View) LicensedPackages(
	ctx context.Context, request catalogapi.FindingsQuery, name string,
) ([]index.Entry, error) {
	return memoized(ctx, v, "license "+name, request, func(ctx context.Context) ([]index.Entry, error) {
		all, err := v.Licenses(ctx, request)
		if err != nil {
			return nil, err
		}
		entries, err := all.packages(ctx, slices.Sorted(slices.Values(all.Named(name).Packages)))
		slices.SortFunc(entries, func(a, b index.Entry) int { return sbom.Compare(a.Package, b.Package) })
		return entries, err
	})
}
