package doctor

import (
	"context"
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/scan/defaultscan"
	"github.com/stocktake-k8s/stocktake/internal/scan/heartbeat"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func (d *doctor) checkScans(ctx context.Context, namespace string) {
	const check = "scans"
	var list kusari.NamespaceScanList
	if err := d.List(ctx, &list, client.InNamespace(namespace)); err != nil {
		d.reportError(check, err)
		return
	}

	switch {
	case len(list.Items) == 0 && namespace != "":
		d.report(Warning, check, "The namespace %s has no NamespaceScan.", namespace)
	case len(list.Items) == 0 && d.defaultScan().Spec != nil:
		d.report(Warning, check, "The watcher has not created the default scan yet.")
	case len(list.Items) == 0:
		d.report(Warning, check, "There is no NamespaceScan. Create one, or turn on the chart's defaultScan.")
	}
	d.checkDefaultScan(list.Items)
	for i, staleMessage := range d.StaleMessages(ctx, list.Items) {
		d.checkScan(ctx, &list.Items[i], staleMessage)
	}

	if catalog := d.installation.Deployment("catalog"); catalog != nil && catalog.Status.ReadyReplicas > 0 {
		d.checkIndex(ctx)
	}
}

// defaultScan returns the chart's defaultScan. Its Spec is nil if it is turned off.
func (d *doctor) defaultScan() defaultscan.Settings {
	var settings defaultscan.Settings
	if json.Unmarshal([]byte(d.installation.Flag("watcher", "default-scan")), &settings) != nil {
		return defaultscan.Settings{}
	}
	return settings
}

// checkDefaultScan reports a user's scan that has the name of the default scan, and so keeps it from being created.
func (d *doctor) checkDefaultScan(scans []kusari.NamespaceScan) {
	settings := d.defaultScan()
	if settings.Spec == nil {
		return
	}
	for i := range scans {
		scan := &scans[i]
		if scan.Namespace == d.installation.Namespace && scan.Name == settings.Name && !defaultscan.IsManaged(scan) {
			d.report(Warning, "default scan", "A scan of your own is named %s, so the chart's defaultScan has no effect. "+
				"Delete that scan, or set defaultScan.enabled to false.", scan.Name)
		}
	}
}

func (d *doctor) checkScan(ctx context.Context, scan *kusari.NamespaceScan, staleMessage string) {
	check := "scan " + scan.Namespace + "/" + scan.Name
	spec, problem := scanspec.Parse(&scan.Spec)
	if problem != nil {
		d.report(Failed, check, "%s", problem.Message)
		return
	}

	countBefore := len(d.diagnoses)
	d.checkOutput(ctx, check, scan, spec)
	for _, warning := range scan.Status.Warnings {
		d.report(Warning, check, "%s", warning.Message)
	}
	d.checkJobsStart(ctx, check, scan)
	nothingReported := len(d.diagnoses) == countBefore

	ready := scan.Status.Ready()
	switch {
	case ready.Reason == "":
		d.report(Failed, check,
			"It has no status. The aggregator is down, or its namespace is not in the chart's watchNamespaces.")
	case inventory.Blocked(scan) && !scan.Spec.Suspend:
		d.report(Failed, check, "%s: %s", ready.Reason, strings.TrimSuffix(ready.Message, heartbeat.Advice))
	case staleMessage != "":
		d.report(Failed, check, "%s: %s", kusari.ReasonStale, strings.TrimSuffix(staleMessage, heartbeat.Advice))
	case ready.Reason == kusari.ReasonScanFailed, ready.Reason == kusari.ReasonNoImagesInScope, scan.Spec.Suspend:
		d.report(Warning, check, "%s", ready.Message)
	case nothingReported:
		d.report(OK, check, "%s", ready.Message)
	}
}

func (d *doctor) checkGrants(ctx context.Context, namespace string) {
	var list stocktake.ScanGrantList
	if err := d.List(ctx, &list, client.InNamespace(namespace)); err != nil {
		d.reportError("grants", err)
		return
	}

	for _, grant := range list.Items {
		valid := meta.FindStatusCondition(grant.Status.Conditions, stocktake.ConditionValid)
		if valid != nil && valid.Status == metav1.ConditionFalse {
			d.report(Failed, "grant "+grant.Namespace+"/"+grant.Name, "%s", valid.Message)
		}
	}
}

// checkIndex reports the stored SBOMs that the catalog has not indexed.
func (d *doctor) checkIndex(ctx context.Context) {
	const check = "index"
	overview, err := cluster.QueryCatalog[catalogapi.Overview](ctx, d.Cluster, "overview")
	if err != nil {
		d.reportError(check, err)
		return
	}

	notIndexed := inventory.Filter(overview.UnsearchedImages, func(image catalogapi.Image) bool {
		return image.SBOM != nil
	})
	if len(notIndexed) == 0 {
		d.report(OK, check, "It has the SBOMs of %d images.", overview.Searched)
		return
	}
	example := notIndexed[0]
	d.report(Warning, check, "It lacks %d of the SBOMs, such as that of %s: %s",
		len(notIndexed), example.Name(), example.Message)
}
