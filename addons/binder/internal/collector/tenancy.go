package collector

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/kube/nsmatch"
	"github.com/stocktake-k8s/stocktake/internal/scan/scangrant"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Tenancy holds what is needed to apply the ScanGrants to a scan's output, as the watcher does.
type Tenancy struct {
	Enabled bool
	// IdentityAccount is the default ServiceAccount of a scan that uses workload identity.
	IdentityAccount string
	// Cache holds the ScanGrants and, if CanListNamespaces is true, the namespaces' metadata.
	Cache             client.Reader
	CanListNamespaces bool
}

// grantedSpec returns the spec that the scan runs with. A tenant's shared output is moved below its grant's prefix.
func (c Collector) grantedSpec(
	ctx context.Context, scan *kusari.NamespaceScan, spec *scanspec.Spec,
) (*scanspec.Spec, error) {
	if !c.Tenancy.Enabled || scan.Namespace == c.ReleaseNamespace || !scangrant.OutputNeedsGrant(spec) {
		return spec, nil
	}

	field, wanted := scangrant.OutputAccess(spec, c.ReleaseNamespace, c.Tenancy.IdentityAccount)
	entry, err := c.Tenancy.findGrantEntry(ctx, scan.Namespace, wanted)
	if err != nil {
		return nil, err
	}

	granted := scan.Spec.DeepCopy()
	confined := entry != nil && scangrant.Confine(&granted.Output, spec.Output, entry, scan.Namespace)
	if !confined {
		return nil, reasons.NoBindingData.Errorf(
			"The NamespaceScan %s has no location yet: its spec.%s needs a ScanGrant.", scan.Name, field)
	}
	return parseScanSpec(scan.Name, granted)
}

func (t Tenancy) findGrantEntry(
	ctx context.Context, tenant string, wanted scangrant.Resource,
) (*stocktake.GrantTo, error) {
	grants, err := scangrant.List(ctx, t.Cache)
	var namespaces nsmatch.Namespaces
	if err == nil && t.CanListNamespaces {
		namespaces, err = nsmatch.ListNamespaces(ctx, t.Cache)
	}
	_, entry := scangrant.Find(grants, namespaces, tenant, wanted)
	return entry, err
}
