package workload

import (
	"fmt"
	"net"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
)

// ManagedBy is the value of owned.Label on the objects that the operator creates.
const ManagedBy = "stocktake-store"

// The labels and annotations on a member's objects.
const (
	ClusterLabel = meta.Group + "/cluster"
	TierLabel    = meta.Group + "/tier"
	NodeLabel    = meta.Group + "/node"
	// ServingLabel is "true" on the pods that the client Services route to.
	ServingLabel = meta.Group + "/serving"
	// RevisionAnnotation holds a hash of the rest of the pod template.
	RevisionAnnotation = meta.Group + "/revision"
	// IDAnnotation holds a member's Garage node ID. It is on the metadata PVC, on the GarageNode of a pool member,
	// or on the StatefulSet of an ephemeral member. It is set before the member gets a role, and stays until the
	// member has been drained.
	IDAnnotation = meta.Group + "/node-id"
	// FactorAnnotation holds the replication factor under which a PVC's data was written.
	FactorAnnotation = meta.Group + "/replication-factor"
	// EngineAnnotation holds the database engine of a PVC or of a pool's DaemonSet. It is absent for the default.
	EngineAnnotation = meta.Group + "/database-engine"
	// ReplacedIDsAnnotation lists the earlier IDs of an ephemeral member that the layout may still depend on.
	ReplacedIDsAnnotation = meta.Group + "/replaced-node-ids"
	// PodUIDAnnotation on an ephemeral node's StatefulSet is the UID of the pod that has the recorded ID.
	PodUIDAnnotation = meta.Group + "/pod-uid"
)

// The names of a member's volumes. They are also the suffixes of its PVCs' names.
const (
	MetadataVolume = "metadata"
	DataVolume     = "data"
)

// The names of the container's ports.
const (
	S3Port    = "s3"
	RPCPort   = "rpc"
	AdminPort = "admin"
	WebPort   = "web"
)

// ClusterLabels returns the labels that select all objects of a cluster's members.
func ClusterLabels(cluster string) labels.Set {
	return labels.Set{owned.Label: ManagedBy, ClusterLabel: cluster}
}

// TierLabels returns the labels that select the objects of one tier.
func TierLabels(cluster, tier string) labels.Set {
	return labels.Merge(ClusterLabels(cluster), labels.Set{TierLabel: tier})
}

// Labels returns the labels that select the member's objects.
func (m Member) Labels(cluster string) labels.Set {
	return labels.Merge(TierLabels(cluster, m.Tier), labels.Set{NodeLabel: m.Name})
}

// OnlyServing narrows a selector to the pods that can serve clients.
func OnlyServing(selector labels.Set) labels.Set {
	return labels.Merge(selector, labels.Set{ServingLabel: "true"})
}

// PVCName returns the name of the PVC for one of a member's volumes.
func PVCName(member, volume string) string { return member + "-" + volume }

// RPCServiceName returns the name of the Service at which peers reach a member.
func RPCServiceName(member string) string { return member + "-rpc" }

// Address returns host:port.
func Address(host string, port int32) string { return net.JoinHostPort(host, fmt.Sprint(port)) }

// PeerAddress returns id@host:port, which is how Garage identifies a peer to connect to.
func PeerAddress(id, host string, port int32) string { return id + "@" + Address(host, port) }
