package validation

import (
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

// field is a field of a spec, and whether it has a value that is to be rejected.
type field struct {
	name  string
	isSet bool
}

// rejectFields returns an error for the first of the fields that is set. problem follows the field's name.
func rejectFields(problem string, fields []field) *reasons.ConditionError {
	for _, f := range fields {
		if f.isSet {
			return status.InvalidSpec("spec.%s %s. Remove it.", f.name, problem)
		}
	}
	return nil
}

// storageFields lists the fields that apply only to a cluster that may run storage nodes.
func storageFields(spec v1beta2.GarageClusterSpec) []field {
	return []field{
		{name: "storage", isSet: spec.Storage != nil},
		{name: "layoutPolicy", isSet: spec.LayoutPolicy == v1beta2.LayoutManual},
		{name: "remoteClusters", isSet: len(spec.RemoteClusters) > 0},
		{name: "replication.zoneRedundancyMode", isSet: spec.Replication.ZoneRedundancyMode != ""},
		{name: "replication.zoneRedundancyMinZones", isSet: spec.Replication.ZoneRedundancyMinZones != 0},
	}
}

// checkExternal rejects the fields that apply only to nodes that the operator runs.
func checkExternal(spec v1beta2.GarageClusterSpec) *reasons.ConditionError {
	if spec.Gateway != nil {
		return status.InvalidSpec("spec.gateway is not supported with spec.connectTo, unless that has clusterRef or " +
			"rpcSecretRef. Remove spec.gateway, or recreate the cluster with one of those.")
	}
	if spec.ConnectTo.RPCSecretRef != nil || spec.ConnectTo.ClusterRef != nil {
		return status.InvalidSpec("The cluster runs no gateways. Remove spec.connectTo.rpcSecretRef and " +
			"spec.connectTo.clusterRef, or recreate the cluster with spec.gateway.")
	}

	network := spec.Network
	hasNetwork := network.RPCSecretRef != nil || network.RPCPublicAddr != "" || len(network.BootstrapPeers) > 0
	return rejectFields("is not supported with spec.connectTo, which runs no nodes", append(storageFields(spec), []field{
		{name: "image", isSet: spec.Image != ""},
		{name: "zone", isSet: spec.Zone != ""},
		{name: "zoneFrom", isSet: spec.ZoneFrom != nil},
		{name: "admin.adminTokenSecretRef", isSet: spec.Admin.AdminTokenSecretRef != nil},
		{name: "admin.metricsTokenSecretRef", isSet: spec.Admin.MetricsTokenSecretRef != nil},
		{name: "network", isSet: hasNetwork || network.Service != nil},
		{name: "database", isSet: spec.Database != v1beta2.Database{}},
		{name: "deletionPolicy", isSet: spec.DeletionPolicy != ""},
		{name: "layoutManagement", isSet: spec.LayoutManagement != v1beta2.LayoutManagement{}},
		{name: "publicEndpoint", isSet: spec.PublicEndpoint != nil},
		{name: "webApi", isSet: spec.WebAPI != nil},
	}...))
}

func checkEdgeGateway(spec v1beta2.GarageClusterSpec) *reasons.ConditionError {
	if !spec.IsEdgeGateway() {
		return nil
	}
	connectTo := spec.ConnectTo
	switch {
	case spec.Gateway == nil:
		return status.InvalidSpec("spec.connectTo.clusterRef is for gateways. Set spec.gateway.")
	case connectTo.ClusterRef == nil && !isPlainHTTPURL(connectTo.AdminAPIEndpoint):
		return status.InvalidSpec("spec.connectTo.adminApiEndpoint is not a URL without credentials or a query.")
	case connectTo.RPCSecretRef != nil && spec.Network.RPCSecretRef != nil &&
		*connectTo.RPCSecretRef != *spec.Network.RPCSecretRef:
		return status.InvalidSpec("spec.connectTo.rpcSecretRef and spec.network.rpcSecretRef differ. Remove one.")
	}
	return rejectFields("is not supported for gateways that join spec.connectTo",
		append(storageFields(spec), field{name: "connectTo.s3Endpoint", isSet: connectTo.S3Endpoint != ""}))
}
