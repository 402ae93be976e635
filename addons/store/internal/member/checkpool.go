package member

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
)

// What unreleased prototypes of the pools had.
var (
	PrototypeFields = []string{"spec.storage.workload", "spec.storage.pools", "spec.storage.nodePools", "spec.poolName", "spec.nodePoolName"}
	PrototypeLabels = []string{meta.Group + "/storage-pool", meta.Group + "/node-pool"}
)

// Migration is the way from there.
const Migration = "That is from a prototype of node-local pools. Stop the prototype's pods, so that no two share an identity, and delete its GarageNodes. " +
	"Then list each pool under spec.storage.nodeLocalPools of a v1beta2 GarageCluster, with the same host paths and RPC secret."

// readable adds the way to migrate to the refusal of what a prototype has stored.
func readable(object settle.Object) *settle.Finding {
	finding := settle.Readable(object)
	if finding != nil && slices.ContainsFunc(PrototypeFields, func(field string) bool { return strings.Contains(finding.Message, field) }) {
		finding.Message += " " + Migration
	}
	return finding
}

func checkPools(pools []v1beta2.NodeLocalPool) *settle.Finding {
	for i, pool := range pools {
		field := fmt.Sprintf("spec.storage.nodeLocalPools[%d]", i)
		metadata, data := path.Clean(pool.Metadata.HostPath), path.Clean(pool.Data.HostPath)
		switch selector, err := metav1.LabelSelectorAsSelector(&pool.Selector); {
		case err != nil:
			return invalid("%s.selector: %v.", field, err)
		case selector.Empty():
			return invalid("%s.selector is empty, and would take every node. Name a label that the pool's nodes have.", field)
		case !path.IsAbs(metadata) || !path.IsAbs(data) || metadata == "/" || data == "/" || slices.Contains(strings.Split(pool.Metadata.HostPath+"/"+pool.Data.HostPath, "/"), ".."):
			return invalid("%s has the host paths %q and %q. Give whole paths below /, in another pool: a pool's cannot change.", field, pool.Metadata.HostPath, pool.Data.HostPath)
		case strings.HasPrefix(metadata+"/", data+"/") || strings.HasPrefix(data+"/", metadata+"/"):
			return invalid("%s has one host path within the other. Give two apart, in another pool: a pool's cannot change.", field)
		}
		if finding := checkSize(field+".capacity", &pool.Capacity); finding != nil {
			return finding
		}
	}
	return nil
}

// Zone is that of a cluster's tiers and pools.
func Zone(cluster *v1beta2.GarageCluster) string { return cmp.Or(cluster.Spec.Zone, "default") }

func checkRemotes(cluster *v1beta2.GarageCluster) *settle.Finding {
	zones := []string{Zone(cluster)}
	for i, remote := range cluster.Spec.RemoteClusters {
		switch endpoint, err := url.Parse(strings.TrimSpace(remote.Connection.AdminAPIEndpoint)); {
		case cluster.Spec.LayoutPolicy == v1beta2.LayoutManual:
			return invalid("spec.remoteClusters is not supported with layoutPolicy: Manual. Add the other sites' nodes as external GarageNodes.")
		case slices.Contains(zones, remote.Zone):
			return invalid("spec.remoteClusters[%d].zone is %q, as another site's is. Give each its own, and this one's as spec.zone.", i, remote.Zone)
		case err != nil || endpoint.Host == "" || endpoint.User != nil || endpoint.RawQuery != "" || endpoint.Scheme != "http" && endpoint.Scheme != "https":
			return invalid("spec.remoteClusters[%d].connection.adminApiEndpoint is not a URL without a login. Write one such as https://garage.example:3903.", i)
		}
		zones = append(zones, remote.Zone)
	}
	return nil
}
