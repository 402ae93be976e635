package validation

import (
	"k8s.io/utils/ptr"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

func checkLayoutSettings(spec v1beta2.GarageClusterSpec) *reasons.ConditionError {
	replication := spec.Replication
	needsMinZones := replication.ZoneRedundancyMode == v1beta2.ZonesAtLeast
	hasManualStorage := spec.Storage != nil && spec.Storage.LayoutPolicy == v1beta2.LayoutManual

	switch minZones := replication.ZoneRedundancyMinZones; {
	case needsMinZones != (minZones > 0) || minZones > replication.Factor:
		return status.InvalidSpec("spec.replication.zoneRedundancyMinZones must be set with zoneRedundancyMode: " +
			"AtLeast, and only with that mode. It must not exceed the factor.")
	case !ptr.Deref(spec.LayoutManagement.AutoApply, true):
		return status.InvalidSpec("spec.layoutManagement.autoApply is false, but the operator always applies its " +
			"changes. Remove it. To pause the operator, set spec.maintenance.suspended.")
	case spec.DeletionPolicy != "" && spec.DeletionPolicy != "Destroy":
		return status.InvalidSpec("spec.deletionPolicy is %s, and only Destroy is supported. To drain a site, "+
			"delete its buckets, keys and tokens, and then set its replicas to zero.", spec.DeletionPolicy)
	case spec.ZoneFrom != nil && spec.Storage == nil:
		return status.InvalidSpec("spec.zoneFrom applies only to the nodes of spec.storage. Remove it.")
	case spec.ZoneFrom != nil && len(spec.RemoteClusters) > 0:
		return status.InvalidSpec("spec.zoneFrom is not supported with spec.remoteClusters, which needs one zone " +
			"for each site.")
	case hasManualStorage && ptr.Deref(spec.Storage.Replicas, 0) > 0:
		return status.InvalidSpec("With spec.storage.layoutPolicy: Manual, the storage nodes come from GarageNodes " +
			"and pools. Set spec.storage.replicas to 0.")
	case hasManualStorage && len(spec.RemoteClusters) > 0:
		return status.InvalidSpec("spec.remoteClusters is not supported with spec.storage.layoutPolicy: Manual. " +
			"Add the other sites' nodes as external GarageNodes.")
	default:
		return nil
	}
}
