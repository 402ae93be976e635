package workload

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
)

// HostZones maps the name of each host to the value of the label that spec.zoneFrom names. It returns nil for a
// cluster without that field.
func HostZones(cluster *v1beta2.GarageCluster, hosts []metav1.PartialObjectMetadata) map[string]string {
	if cluster.Spec.ZoneFrom == nil {
		return nil
	}
	zones := map[string]string{}
	for _, host := range hosts {
		zones[host.Name] = host.Labels[cluster.Spec.ZoneFrom.NodeLabel]
	}
	return zones
}
