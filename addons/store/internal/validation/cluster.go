// Package validation checks GarageClusters and GarageNodes for errors that their CRD schemas do not catch.
package validation

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

// garageVersionTag captures the major version from an image tag such as v2.2.0.
var garageVersionTag = regexp.MustCompile(`:v(\d+)\.\d+\.\d+(@|$)`)

// Cluster returns the first error in a GarageCluster's spec, or nil.
func Cluster(cluster *v1beta2.GarageCluster) *reasons.ConditionError {
	if err := decodeError(cluster); err != nil {
		return err
	}
	if cluster.Spec.IsExternal() {
		return checkExternal(cluster.Spec)
	}
	return cmp.Or(
		checkEdgeGateway(cluster.Spec),
		checkLayoutSettings(cluster.Spec),
		checkClusterEndpoint(cluster),
		checkLayoutPolicy(cluster),
		checkInitialReplicas(cluster),
		checkImage(cluster.Spec.Image),
		checkPorts(cluster.Spec),
		checkPublicAddrs(cluster),
		checkRemoteClusters(cluster),
		checkStorageTier(cluster.Spec.Storage),
		checkGatewayTier(cluster.Spec.Gateway),
		checkSharedStorageTier(cluster),
	)
}

func checkSharedStorageTier(cluster *v1beta2.GarageCluster) *reasons.ConditionError {
	if cluster.Spec.Storage == nil {
		return nil
	}
	return checkSharedVolumes(cluster, cluster.Spec.Storage.Volumes)
}

func checkLayoutPolicy(cluster *v1beta2.GarageCluster) *reasons.ConditionError {
	spec := cluster.Spec
	if spec.LayoutPolicy == v1beta2.LayoutManual {
		unusedZone := spec.Zone != "" && spec.Gateway == nil
		if spec.Storage != nil || spec.Network.RPCPublicAddr != "" || unusedZone {
			return status.InvalidSpec("With layoutPolicy: Manual, each GarageNode has its own settings. " +
				"Remove spec.storage, spec.zone and spec.network.rpcPublicAddr.")
		}
		return nil
	}

	isGatewayToOtherGarage := spec.Gateway != nil && workload.JoinsOtherGarage(cluster)
	if spec.Storage == nil && !isGatewayToOtherGarage {
		return status.InvalidSpec("The cluster has nowhere to store objects. Set spec.storage or spec.connectTo.")
	}
	return nil
}

// checkInitialReplicas rejects a new cluster that has too few storage nodes for its first layout.
func checkInitialReplicas(cluster *v1beta2.GarageCluster) *reasons.ConditionError {
	spec := cluster.Spec
	isNew := cluster.Status.Replicas == 0 && cluster.Status.LayoutVersion == 0
	hasOtherStorage := workload.JoinsOtherGarage(cluster) || len(spec.Pools()) > 0 || spec.AcceptsGarageNodes()
	replicas := workload.Replicas(cluster, workload.TierStorage)
	if spec.Storage == nil || !isNew || hasOtherStorage || replicas >= int(spec.Replication.Factor) {
		return nil
	}
	return status.InvalidSpec("spec.storage.replicas is %d, but replication.factor needs %d storage nodes. "+
		"Add replicas, or recreate the cluster with a lower factor.", replicas, spec.Replication.Factor)
}

func checkImage(image string) *reasons.ConditionError {
	match := garageVersionTag.FindStringSubmatch(image)
	if match == nil || match[1] == "2" {
		return nil
	}
	return status.InvalidSpec("spec.image is Garage %s. "+
		"Only Garage 2 is supported, and another major version would rewrite the metadata.", match[1])
}

func checkPorts(spec v1beta2.GarageClusterSpec) *reasons.ConditionError {
	rpcPort := spec.Network.RPCBindPort
	s3Port := spec.S3API.BindPort
	adminPort := spec.Admin.BindPort
	if rpcPort == s3Port || rpcPort == adminPort || s3Port == adminPort {
		return status.InvalidSpec("The RPC, S3 and admin ports must differ. Recreate the cluster with other ports.")
	}
	if slices.Contains([]int32{rpcPort, s3Port, adminPort}, spec.WebPort()) && spec.WebPort() != 0 {
		return status.InvalidSpec("spec.webApi.bindPort is %d, which another API uses.", spec.WebPort())
	}
	return nil
}

func checkRemoteClusters(cluster *v1beta2.GarageCluster) *reasons.ConditionError {
	remotes := cluster.Spec.RemoteClusters
	if len(remotes) > 0 && cluster.Spec.LayoutPolicy == v1beta2.LayoutManual {
		return status.InvalidSpec("spec.remoteClusters is not supported with layoutPolicy: Manual. " +
			"Add the other sites' nodes as external GarageNodes.")
	}

	zones := []string{workload.Zone(cluster)}
	for i, remote := range remotes {
		if slices.Contains(zones, remote.Zone) {
			return status.InvalidSpec("spec.remoteClusters[%d].zone is %q, which another site also uses. "+
				"Give each site its own zone, and set this site's in spec.zone.", i, remote.Zone)
		}
		if !isPlainHTTPURL(remote.Connection.AdminAPIEndpoint) {
			return status.InvalidSpec("spec.remoteClusters[%d].connection.adminApiEndpoint is not a URL "+
				"without credentials or a query. Use one such as https://garage.example:3903.", i)
		}
		zones = append(zones, remote.Zone)
	}
	return nil
}

// isPlainHTTPURL reports whether text is an http or https URL without credentials or a query.
func isPlainHTTPURL(text string) bool {
	parsed, err := url.Parse(strings.TrimSpace(text))
	if err != nil {
		return false
	}
	isHTTP := parsed.Scheme == "http" || parsed.Scheme == "https"
	return isHTTP && parsed.Host != "" && parsed.User == nil && parsed.RawQuery == ""
}

func checkStorageTier(storage *v1beta2.Storage) *reasons.ConditionError {
	if storage == nil {
		return nil
	}
	err := cmp.Or(
		checkVolumes("spec.storage", storage.Volumes),
		checkBudget("spec.storage.podDisruptionBudget", storage.PodDisruptionBudget),
	)
	if err != nil {
		return err
	}
	for i, pool := range storage.NodeLocalPools {
		if err := checkPool(fmt.Sprintf("spec.storage.nodeLocalPools[%d]", i), pool); err != nil {
			return err
		}
	}
	return nil
}

func checkGatewayTier(gateway *v1beta2.Gateway) *reasons.ConditionError {
	if gateway == nil {
		return nil
	}
	return cmp.Or(
		checkVolume("spec.gateway.metadata", gateway.Metadata),
		checkBudget("spec.gateway.podDisruptionBudget", gateway.PodDisruptionBudget),
	)
}
