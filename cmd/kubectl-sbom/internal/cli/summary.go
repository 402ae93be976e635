package cli

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// maxListedNamespaces limits each list of namespaces in the summary, except with -o wide.
const maxListedNamespaces = 20

// readClusterScans reads the scans of all namespaces, and makes later reads do so too. For a user who may not, it reads
// those of the context's namespace.
func (a *app) readClusterScans(ctx context.Context, c *cluster.Cluster) ([]scanState, error) {
	a.allNamespaces = true
	scans, err := a.readScans(ctx, c, "")
	if !apierrors.IsForbidden(err) {
		return scans, err
	}

	a.allNamespaces = false
	scans, err = a.readScans(ctx, c, "")
	if err == nil {
		a.notef("You may not list the scans of all namespaces, so this shows only those in %s.", c.Namespace)
	}
	return scans, err
}

// printSummary prints the coverage of the whole cluster, given all its scans.
func (a *app) printSummary(ctx context.Context, c *cluster.Cluster, scans []scanState) {
	lines := []string{coverageLine(scans)}

	var namespaces corev1.NamespaceList
	if err := c.List(ctx, &namespaces); err != nil {
		lines = append(lines, "There may be namespaces that no scan covers: "+err.Error())
	} else {
		lines = append(lines, namespaceLines(scans, namespaces.Items, a.format == formatWide)...)
	}

	_, _ = fmt.Fprintln(a.stdout)
	for _, line := range lines {
		_, _ = fmt.Fprintln(a.stdout, inventory.Printable(line))
	}
}

// coverageLine counts an image once, however many scans have it.
func coverageLine(scans []scanState) string {
	var (
		images   []catalogapi.Image
		unlisted int
	)
	for _, s := range scans {
		images = append(images, s.images...)
		// Scans that overlap count the same unlisted images, so only the largest count is certain.
		unlisted = max(unlisted, int(s.object.Status.UnlistedImages))
	}
	images = inventory.Distinct(images)

	coverage := inventory.CoverageOf(images)
	coverage.Images += unlisted
	failed := len(inventory.Filter(images, func(i catalogapi.Image) bool { return i.SBOM == nil && i.Reason != "" }))
	return fmt.Sprintf("Images with an SBOM: %d of %d (%v%%). Failed: %d. Waiting: %d.",
		coverage.Covered, coverage.Images, coverage.Percent(), failed, coverage.Images-coverage.Covered-failed)
}

// namespaceLines names the namespaces that the scans leave out. A blocked scan covers nothing.
func namespaceLines(scans []scanState, all []corev1.Namespace, wide bool) []string {
	var scopes []*inventory.Scope
	for _, s := range scans {
		if scope, _ := inventory.ScopeOf(s.object); !s.Blocked && !scope.Blocked {
			scopes = append(scopes, &scope)
		}
	}
	namespaces := make([]*corev1.Namespace, len(all))
	for i := range all {
		namespaces[i] = &all[i]
	}

	var lines []string
	uncovered, partlyCovered := inventory.NamespaceGaps(scopes, namespaces)
	if len(uncovered) > 0 {
		lines = append(lines, "No working scan covers these namespaces: "+joinNamespaces(uncovered, wide)+".")
	}
	if len(partlyCovered) > 0 {
		lines = append(lines, "Scans cover only some images in: "+joinNamespaces(partlyCovered, wide)+".")
	}
	if len(lines) == 0 {
		return []string{"Every namespace is covered."}
	}
	return lines
}

func joinNamespaces(names []string, wide bool) string {
	if wide || len(names) <= maxListedNamespaces {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more, which -o wide lists",
		strings.Join(names[:maxListedNamespaces], ", "), len(names)-maxListedNamespaces)
}
