// Package doctor runs the checks of `kubectl sbom doctor`, which look for whatever keeps an installation from
// working. The checks change nothing in the cluster.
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

// maxMessageLength limits a message that is quoted from a pod's status.
const maxMessageLength = 300

// Result is the outcome of a check.
type Result string

// The results of a check. Skipped means that the check could not be made, usually for lack of permission.
const (
	OK      Result = "ok"
	Warning Result = "warning"
	Failed  Result = "FAILED"
	Skipped Result = "skipped"
)

// Diagnosis is one line of the report.
type Diagnosis struct {
	Result Result `json:"result"`
	// Check names what was checked.
	Check string `json:"check"`
	// Detail describes the result, and how to fix a problem.
	Detail string `json:"detail"`
}

type doctor struct {
	*cluster.Cluster
	installation *cluster.Installation
	diagnoses    []Diagnosis
}

// Run checks the installation, and the scans and grants in a namespace, where "" means all namespaces.
// It returns an error only if the API server does not respond.
func Run(ctx context.Context, c *cluster.Cluster, namespace string) ([]Diagnosis, error) {
	d := &doctor{Cluster: c}

	err := d.listEachCRD(ctx)
	if meta.IsNoMatchError(err) {
		d.report(Failed, "CRDs", "%v. Install the chart, or run: kubectl sbom crd | kubectl apply --server-side -f -", err)
		return d.diagnoses, nil
	}
	if err != nil {
		return nil, err
	}
	d.report(OK, "CRDs", "They are served.")

	d.installation, err = c.Installation(ctx)
	if err == nil {
		d.checkInstallation(ctx, namespace)
	} else {
		d.reportError("installation", err)
	}
	return d.diagnoses, nil
}

func (d *doctor) checkInstallation(ctx context.Context, namespace string) {
	d.checkDeployments(ctx)
	d.checkStorage(ctx)
	d.checkNATS(ctx)
	d.checkMatcher(ctx)
	d.checkPermissions(ctx)
	d.checkJobImages(ctx)
	d.checkGrants(ctx, namespace)
	d.checkFallbackPullSecrets(ctx)
	d.checkScans(ctx, namespace)
}

// listEachCRD returns an error unless every CRD is served. A Forbidden response shows that a CRD is served.
func (d *doctor) listEachCRD(ctx context.Context) error {
	lists := []client.ObjectList{
		&kusari.NamespaceScanList{},
		&stocktake.ImageScanList{},
		&stocktake.WorkloadSliceList{},
		&stocktake.ScanGrantList{},
		&stocktake.VulnerabilityExceptionList{},
	}
	for _, list := range lists {
		err := d.List(ctx, list, client.InNamespace(d.Namespace), client.Limit(1))
		if err != nil && !apierrors.IsForbidden(err) {
			return err
		}
	}
	return nil
}

func (d *doctor) report(result Result, check, format string, args ...any) {
	d.diagnoses = append(d.diagnoses, Diagnosis{Result: result, Check: check, Detail: fmt.Sprintf(format, args...)})
}

// reportError reports the check as skipped if the user lacks a permission, and otherwise as failed.
func (d *doctor) reportError(check string, err error) {
	result := Failed
	if apierrors.IsForbidden(err) {
		result = Skipped
	}
	d.report(result, check, "%v", err)
}
