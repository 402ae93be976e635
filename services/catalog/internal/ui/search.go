package ui

import (
	"cmp"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/sbom/match"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/summary"
)

const maxSearchLength = 4096

// searchPage decides what the text of the search box is. Whatever is nothing else is a package, whose page also lists
// the workloads and images with that name.
func searchPage(r *request) (*page, error) {
	typed := r.params.Get("q")
	if len(typed) > maxSearchLength {
		return nil, badRequest("a search may have at most %d bytes", maxSearchLength)
	}
	if !match.IsAdvisory(typed) && !strings.HasPrefix(typed, "pkg:") {
		if url := cmp.Or(urlOfWorkload(r, typed), urlOfImage(r, typed), urlOfAdvisory(r, typed)); url != "" {
			return &page{Redirect: url}, nil
		}
	}
	return &page{Redirect: r.link("/find", "package", typed)}, nil
}

// urlOfWorkload recognises KIND/NAME and NAMESPACE/KIND/NAME.
func urlOfWorkload(r *request, typed string) string {
	if !strings.Contains(typed, "/") {
		return ""
	}
	targeted := *r
	targeted.scope.Target = typed
	s, _, err := summarizeTarget(&targeted)
	if err != nil {
		return ""
	}
	segments := strings.Split(typed, "/")
	isNamed := inventory.WorkloadNamed(strings.Join(segments[len(segments)-2:], "/"))
	named := keep(s.Workloads, func(w *summary.Workload) bool {
		return isNamed(&stocktake.Workload{Kind: w.Kind, Name: w.Name})
	})
	switch len(named) {
	case 0:
		return ""
	case 1:
		return r.workloadURL(named[0].WorkloadKey)
	}
	return r.link("/workloads", "filter", named[0].String())
}

// urlOfImage recognises a digest, and a ref that is more than a word. A word may as well be a package.
func urlOfImage(r *request, typed string) string {
	if !strings.ContainsAny(typed, "/:") && inventory.DigestIn(typed) == "" {
		return ""
	}
	images, err := r.view.LookUpImages(typed, "")
	switch {
	case err != nil:
		return ""
	case len(images) == 1:
		return r.imageURL(&images[0].Image)
	}
	return r.link("/image", "name", typed)
}

// urlOfAdvisory recognises the names that only the database can tell from a package's.
func urlOfAdvisory(r *request, typed string) string {
	if r.view.KnowsAdvisory(typed) {
		return r.advisoryURL(typed)
	}
	return ""
}
