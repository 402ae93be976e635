// Package doctor looks for what keeps an installation from working. It changes nothing.
package doctor

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Result is how a check came out.
type Result string

// The results. Skipped is for a check that the user may not make.
const (
	OK      Result = "ok"
	Warning Result = "warning"
	Failed  Result = "FAILED"
	Skipped Result = "skipped"
)

// Finding is one check. Its detail says what to do, if anything.
type Finding struct {
	Result Result `json:"result"`
	Check  string `json:"check"`
	Detail string `json:"detail"`
}

type doctor struct {
	*cluster.Cluster
	installation *cluster.Installation
	findings     []Finding
}

func (d *doctor) say(result Result, check, format string, args ...any) {
	d.findings = append(d.findings, Finding{result, check, fmt.Sprintf(format, args...)})
}

// failed notes an error, if there is one.
func (d *doctor) failed(check string, err error) bool {
	if apierrors.IsForbidden(err) {
		d.say(Skipped, check, "%v", err)
	} else if err != nil {
		d.say(Failed, check, "%v", err)
	}
	return err != nil
}

// Examine checks the installation, and the scans of a namespace or with "" of all. It fails only if
// the cluster does not answer.
func Examine(ctx context.Context, c *cluster.Cluster, namespace string) ([]Finding, error) {
	d := &doctor{Cluster: c}
	for _, list := range []client.ObjectList{&kusari.NamespaceScanList{}, &stocktake.ImageScanList{}, &stocktake.WorkloadSliceList{}, &stocktake.ScanGrantList{}} {
		if err := c.List(ctx, list, client.InNamespace(c.Namespace), client.Limit(1)); meta.IsNoMatchError(err) {
			d.say(Failed, "CRDs", "%v. Install the chart, or run: kubectl sbom crd | kubectl apply --server-side -f -", err)
			return d.findings, nil
		} else if err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
	}
	d.say(OK, "CRDs", "They are served.")
	var err error
	if d.installation, err = c.Installation(ctx); d.failed("installation", err) {
		return d.findings, nil
	}
	d.services(ctx)
	d.nats(ctx)
	d.rights(ctx)
	d.jobImages(ctx)
	d.grants(ctx, namespace)
	d.scans(ctx, namespace)
	return d.findings, nil
}
