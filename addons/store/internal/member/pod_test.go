package member

import (
	"testing"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// A release that hashed the same spec otherwise would restart every node of every cluster.
func TestAnUpgradeRestartsNoNode(t *testing.T) {
	cluster := &v1beta2.GarageCluster{Spec: v1beta2.GarageClusterSpec{Storage: &v1beta2.Storage{Replicas: new(int32(1))}, Gateway: &v1beta2.Gateway{Replicas: new(int32(1))}}}
	cluster.Name = "garage"
	var got string
	for _, m := range List(cluster, nil, nil) {
		config := testenv.Must(m.Config(cluster, Secrets{RPC: "rpc", AdminToken: "token"}, "10.0.0.1"))(t)
		got += testenv.Must(m.Template(cluster, Defaults{Image: "garage", RunAsUser: new(int64(1)), FSGroup: new(int64(2))}, config.Name))(t).Annotations[RevisionAnnotation] + " "
	}
	if got != "c6f3a030c086f580 9b2220db6df28cf6 " {
		t.Errorf("the revisions are %q", got)
	}
}
