package query

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/exposure"
)

// Exceptions returns the exceptions that the caller may see, sorted by ID. If namespace is not "", they are those in
// that namespace and the installation's. They include those that have expired. The slice is never nil.
//
// A caller sees the exceptions of the namespaces whose workloads it sees. The installation's can name any team's images
// and packages, so otherwise it sees only those that cover one of its own findings.
func (v *View) Exceptions(namespace string) ([]catalogapi.Exception, error) {
	if err := v.validateNamespace(namespace); err != nil {
		return nil, err
	}
	seesWorkloadsIn := v.workloadVisibility()
	var covering sets.Set[*stocktake.VulnerabilityException]

	exceptions := []catalogapi.Exception{}
	for _, e := range v.state.Exceptions {
		isInstallations := e.Namespace == v.catalog.Namespace
		if namespace != "" && e.Namespace != namespace && !isInstallations {
			continue
		}
		visible := seesWorkloadsIn(e.Namespace)
		if !visible && isInstallations && covering == nil {
			covering = v.coveringExceptions(namespace)
		}
		if visible || covering.Has(e) {
			exceptions = append(exceptions, exposure.Summarize(e))
		}
	}
	slices.SortFunc(exceptions, func(a, b catalogapi.Exception) int { return cmp.Compare(a.ID, b.ID) })
	return exceptions, nil
}

// workloadVisibility returns a function that reports whether the caller sees a namespace's workloads. What a scan
// targets proves nothing, because it may not be authorized.
func (v *View) workloadVisibility() func(namespace string) bool {
	seen := sets.New[string]()
	for _, image := range v.used {
		for i := range image.Workloads {
			seen.Insert(image.Workloads[i].Namespace)
		}
	}
	return func(namespace string) bool {
		return v.permissions.AllScans || v.permissions.mayListPods(namespace) || v.coveredByReadable[namespace] ||
			seen.Has(namespace)
	}
}

// coveringExceptions returns the exceptions that cover a finding which the caller sees.
func (v *View) coveringExceptions(namespace string) sets.Set[*stocktake.VulnerabilityException] {
	in := v.newInquiry(catalogapi.FindingsQuery{}, v.selectNamespace(namespace))
	in.readReports(v.catalog.Findings.Snapshot())

	covering := sets.New[*stocktake.VulnerabilityException]()
	in.Visit(func(_ int, found []exposure.Occurrence) {
		for i := range found {
			for _, e := range found[i].ExceptedIn {
				covering.Insert(e)
			}
		}
	})
	return covering
}
