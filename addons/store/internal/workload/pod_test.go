package workload

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// If a new release computed another revision for the same spec, upgrading the operator would restart every
// node of every cluster.
func TestRevisionsAreStableAcrossReleases(t *testing.T) {
	const serviceIP = "10.0.0.1"
	service := &corev1.Service{Spec: corev1.ServiceSpec{ClusterIP: serviceIP}}
	credentials := Credentials{RPCSecret: "rpc", AdminToken: "token", MetricsToken: "metrics"}
	defaults := Defaults{Image: "garage", RunAsUser: new(int64(1)), FSGroup: new(int64(2))}
	cluster := &v1beta2.GarageCluster{
		ObjectMeta: metav1.ObjectMeta{Name: "garage"},
		Spec: v1beta2.GarageClusterSpec{
			Storage: &v1beta2.Storage{Replicas: new(int32(1))},
			Gateway: &v1beta2.Gateway{Replicas: new(int32(1))},
		},
	}
	pool := v1beta2.NodeLocalPool{
		Name:     "disks",
		Metadata: v1beta2.HostPath{HostPath: "/metadata"},
		Data:     v1beta2.HostPath{HostPath: "/data"},
	}

	type revision struct{ Member, Hash string }
	var got []revision
	for _, m := range Members(cluster, nil, nil) {
		config := testenv.Must(m.Config(cluster, credentials, service))(t)
		template := testenv.Must(m.PodTemplate(cluster, defaults, config.Name))(t)
		got = append(got, revision{Member: m.Name, Hash: Revision(template.ObjectMeta)})
	}
	config := testenv.Must(PoolConfig(cluster, pool.Name, credentials, serviceIP))(t)
	template := testenv.Must(PoolPodTemplate(cluster, pool, defaults, config.Name))(t)
	poolMember := PoolMemberName(cluster.Name, pool.Name, "host")
	got = append(got, revision{Member: poolMember, Hash: Revision(template.ObjectMeta)})

	want := []revision{
		{Member: "garage-storage-0", Hash: "d02ed5f04dcca12e"},
		{Member: "garage-gateway-0", Hash: "f4635b800870a25b"},
		{Member: "garage-disks-3c8657af5f", Hash: "c7ed3580d011c9e2"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("revisions (-want +got):\n%s", diff)
	}
}
