package cluster

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

// recordEngine marks a PVC or a DaemonSet with the cluster's database engine.
func (s *scope) recordEngine(object *metav1.ObjectMeta) {
	delete(object.Annotations, workload.EngineAnnotation)
	if engine := workload.Engine(s.cluster); engine != v1beta2.DefaultEngine {
		metav1.SetMetaDataAnnotation(object, workload.EngineAnnotation, engine)
	}
}

// checkEngineUnchanged keeps a node from starting with another engine, whose database would be empty.
func (s *scope) checkEngineUnchanged(kind string, object metav1.Object) error {
	engine := cmp.Or(object.GetAnnotations()[workload.EngineAnnotation], v1beta2.DefaultEngine)
	if engine == workload.Engine(s.cluster) {
		return nil
	}
	return status.InvalidSpec("The %s %s is for the engine %s, and another engine would start with an empty "+
		"database. Set spec.database.engine to %[3]s.", kind, object.GetName(), engine)
}
