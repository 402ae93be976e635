package member

import (
	"cmp"
	"net"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
)

const (
	ordinalMark = "{ordinal}"
	// minSize catches a missing unit, or m for M.
	minSize = 1 << 20
)

var majorVersion = regexp.MustCompile(`:v(\d+)\.\d+\.\d+(@|$)`)

func invalid(format string, args ...any) *settle.Finding {
	return settle.Refuse(settle.ReasonInvalidSpec, format, args...)
}

// Check returns the first thing that is wrong with a cluster's spec.
func Check(cluster *v1beta2.GarageCluster) *settle.Finding {
	spec, network := cluster.Spec, cluster.Spec.Network
	major := majorVersion.FindStringSubmatch(spec.Image)
	_, _, badAddr := net.SplitHostPort(network.RPCPublicAddr)
	joins := len(network.BootstrapPeers)+len(spec.RemoteClusters) > 0
	switch {
	case spec.Problem != "":
		return readable(cluster)
	case spec.ConnectTo != nil:
		return checkExternal(spec)
	case spec.LayoutPolicy == v1beta2.LayoutManual && (spec.Storage != nil || network.RPCPublicAddr != "" || spec.Zone != "" && spec.Gateway == nil):
		return invalid("With layoutPolicy: Manual, each GarageNode describes itself. Remove spec.storage, spec.zone and spec.network.rpcPublicAddr.")
	case spec.LayoutPolicy != v1beta2.LayoutManual && spec.Storage == nil && (spec.Gateway == nil || !joins):
		return invalid("The cluster has nowhere to store objects. Set spec.storage or spec.connectTo.")
	case spec.Storage != nil && cluster.Status.Replicas == 0 && cluster.Status.LayoutVersion == 0 && !joins && len(spec.Pools()) == 0 && replicas(cluster, Storage) < int(spec.Replication.Factor):
		return invalid("spec.storage.replicas is %d, and each object needs replication.factor, %d, nodes. Add replicas, or make the cluster again with a lower factor.",
			replicas(cluster, Storage), spec.Replication.Factor)
	case major != nil && major[1] != "2":
		return invalid("spec.image is Garage %s. Only Garage 2 is supported, and another major version would rewrite the metadata.", major[1])
	case network.RPCBindPort == spec.S3API.BindPort || network.RPCBindPort == spec.Admin.BindPort || spec.S3API.BindPort == spec.Admin.BindPort:
		return invalid("The RPC, S3 and admin ports must differ. Make the cluster again.")
	case network.RPCPublicAddr != "" && (badAddr != nil || spec.Storage == nil || replicas(cluster, Storage) > 1 && !strings.Contains(network.RPCPublicAddr, ordinalMark)):
		return invalid("spec.network.rpcPublicAddr is %q. Use host:port, with %s if the storage tier has several nodes.", network.RPCPublicAddr, ordinalMark)
	}
	finding := checkRemotes(cluster)
	if spec.Storage != nil {
		finding = cmp.Or(finding, checkVolumes("spec.storage", spec.Storage.Volumes), checkPools(spec.Pools()))
	}
	if spec.Gateway != nil {
		finding = cmp.Or(finding, checkVolumes("spec.gateway", meta.Volumes{Metadata: spec.Gateway.Metadata}))
	}
	return finding
}

func checkExternal(spec v1beta2.GarageClusterSpec) *settle.Finding {
	for _, field := range []struct {
		name string
		set  bool
	}{
		{"storage", spec.Storage != nil}, {"gateway", spec.Gateway != nil}, {"image", spec.Image != ""}, {"zone", spec.Zone != ""},
		{"layoutPolicy", spec.LayoutPolicy == v1beta2.LayoutManual}, {"admin.adminTokenSecretRef", spec.Admin.AdminTokenSecretRef != nil},
		{"remoteClusters", len(spec.RemoteClusters) > 0},
		{"network", spec.Network.RPCSecretRef != nil || spec.Network.RPCPublicAddr != "" || len(spec.Network.BootstrapPeers) > 0},
	} {
		if field.set {
			return invalid("spec.%s is not supported with spec.connectTo, which runs no nodes. Remove it.", field.name)
		}
	}
	return nil
}

// CheckNode returns the first thing that is wrong with a GarageNode's spec.
func CheckNode(node *v1beta1.GarageNode) *settle.Finding {
	spec := node.Spec
	if spec.Gateway && spec.Storage.Data != (meta.Volume{}) {
		return invalid("A gateway has no data volume. Remove spec.storage.data.")
	} else if size := spec.Storage.Data.Size; size != nil && spec.Capacity != nil && size.Cmp(*spec.Capacity) < 0 {
		return invalid("spec.capacity is %s, and would overfill spec.storage.data.size, %s.", spec.Capacity, size)
	}
	return cmp.Or(readable(node), checkSize("spec.capacity", spec.Capacity), checkVolumes("spec.storage", spec.Storage))
}

// Admits returns a finding if a GarageNode cannot be a member of the cluster at all.
func Admits(cluster *v1beta2.GarageCluster, node *v1beta1.GarageNode) *settle.Finding {
	if spec := node.Spec; spec.Backing == v1beta1.BackingPool && metav1.IsControlledBy(node, cluster) &&
		node.Name == PoolNode(cluster.Name, spec.NodeLocalPoolName, spec.KubernetesNodeName) {
		return nil
	} else if spec.Backing == "StoragePool" || spec.Backing == "NodePool" {
		return invalid("spec.backing is %s. %s", spec.Backing, Migration)
	} else if spec.Backing != "" || spec.NodeLocalPoolName != "" || spec.KubernetesNodeName != "" {
		return invalid("spec.backing and a pool's names are only for the nodes that the GarageCluster %s makes itself. Remove them.", cluster.Name)
	} else if cluster.Spec.LayoutPolicy != v1beta2.LayoutManual || cluster.Spec.ConnectTo != nil {
		return invalid("The GarageCluster %s takes GarageNodes only with layoutPolicy: Manual.", cluster.Name)
	} else if strings.HasPrefix(node.Name, cluster.Name+"-"+Gateway+"-") && cluster.Spec.Gateway != nil && len(node.Finalizers) == 0 {
		return invalid("Names like %s are the gateway tier's. Choose another.", node.Name)
	}
	return nil
}

func checkVolumes(field string, volumes meta.Volumes) *settle.Finding {
	return cmp.Or(checkVolume(field+".metadata", volumes.Metadata), checkVolume(field+".data", volumes.Data))
}

func checkVolume(field string, volume meta.Volume) *settle.Finding {
	if volume.Type != "" && volume.Type != meta.VolumeClaim {
		return invalid("%s.type is %s. Use %s: on anything else a restart would lose the node's identity and data.", field, volume.Type, meta.VolumeClaim)
	}
	return checkSize(field+".size", volume.Size)
}

func checkSize(field string, size *resource.Quantity) *settle.Finding {
	if size != nil && size.CmpInt64(minSize) < 0 {
		return invalid("%s is %s. Use at least 1Mi, as in 10Gi.", field, size)
	}
	return nil
}
