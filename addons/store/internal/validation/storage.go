package validation

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

// minSize catches a size that has no unit, or "m" (milli) instead of "M".
const minSize = 1 << 20

func checkVolumes(field string, volumes meta.Volumes) *reasons.ConditionError {
	err := cmp.Or(checkVolume(field+".metadata", volumes.Metadata), checkVolume(field+".data", volumes.Data))
	if err == nil && volumes.Metadata.IsEmptyDir() != volumes.Data.IsEmptyDir() {
		return status.InvalidSpec("%s.metadata.type and %[1]s.data.type differ. "+
			"Use EmptyDir for both or for neither: a node cannot use one volume without the other.", field)
	}
	return err
}

// checkSharedVolumes rejects a storage node on emptyDirs in a cluster that joins another Garage. The other clusters
// cannot tell its dead IDs from nodes that will return, and would wait for them.
func checkSharedVolumes(cluster *v1beta2.GarageCluster, volumes meta.Volumes) *reasons.ConditionError {
	if !volumes.Metadata.IsEmptyDir() || !workload.JoinsOtherGarage(cluster) {
		return nil
	}
	return status.InvalidSpec("spec.storage.metadata.type is EmptyDir, which is not supported for the storage nodes " +
		"of a GarageCluster with remoteClusters or network.bootstrapPeers. Use PVCs.")
}

func checkVolume(field string, volume meta.Volume) *reasons.ConditionError {
	if !slices.Contains([]string{"", meta.VolumeClaim, meta.VolumeEmptyDir}, volume.Type) {
		return status.InvalidSpec("%s.type is %s. Use %s or %s.", field, volume.Type, meta.VolumeClaim, meta.VolumeEmptyDir)
	}
	if volume.IsEmptyDir() && (volume.StorageClassName != nil || len(volume.AccessModes) > 0) {
		return status.InvalidSpec("An EmptyDir has no PVC. Remove %s.storageClassName and %[1]s.accessModes.", field)
	}
	return checkSize(field+".size", volume.Size)
}

func checkSize(field string, size *resource.Quantity) *reasons.ConditionError {
	if size != nil && size.CmpInt64(minSize) < 0 {
		return status.InvalidSpec("%s is %s. Use at least 1Mi, for example 10Gi.", field, size)
	}
	return nil
}

func checkPool(field string, pool v1beta2.NodeLocalPool) *reasons.ConditionError {
	selector, err := metav1.LabelSelectorAsSelector(&pool.Selector)
	if err != nil {
		return status.InvalidSpec("%s.selector: %v.", field, err)
	}
	if selector.Empty() {
		return status.InvalidSpec(
			"%s.selector is empty, and would match every node. Select a label that the pool's nodes have.", field)
	}

	const replacePool = "A pool's paths cannot change, so replace the pool with one that has another name."
	metadata, data := pool.Metadata.HostPath, pool.Data.HostPath
	if !isValidHostPath(metadata) || !isValidHostPath(data) {
		return status.InvalidSpec(
			`%s has the host paths %q and %q. Use whole paths: absolute, below /, and without "..". %s`,
			field, metadata, data, replacePool)
	}
	if PathsOverlap([]string{metadata}, []string{data}) {
		return status.InvalidSpec(
			"%s has one host path within the other. Use two separate directories. %s", field, replacePool)
	}
	return cmp.Or(checkSize(field+".capacity", &pool.Capacity), checkPoolPods(field, pool))
}

func checkPoolPods(field string, pool v1beta2.NodeLocalPool) *reasons.ConditionError {
	if class := pool.PodTemplate.PriorityClassName; strings.HasPrefix(class, "system-") {
		return status.InvalidSpec("%s.podTemplate.priorityClassName is %s, with which the pods could evict "+
			"those of Kubernetes itself. Use another PriorityClass.", field, class)
	}
	return checkAddress(field+".network.rpcPublicAddrTemplate", pool.Network.RPCPublicAddrTemplate,
		workload.HostPlaceholder)
}

func checkBudget(field string, budget *v1beta2.DisruptionBudget) *reasons.ConditionError {
	if budget == nil {
		return nil
	}
	limit := cmp.Or(budget.MinAvailable, budget.MaxUnavailable)
	if limit == nil {
		return nil
	}
	value, err := intstr.GetScaledValueFromIntOrPercent(limit, 100, true)
	if err != nil || value < 0 || limit.Type == intstr.String && value > 100 {
		return status.InvalidSpec("%s has the limit %s. Use a number of pods, or a percentage such as 25%%.", field, limit)
	}
	return nil
}

func isValidHostPath(dir string) bool {
	return path.IsAbs(dir) && path.Clean(dir) != "/" && !slices.Contains(strings.Split(dir, "/"), "..")
}

// PathsOverlap reports whether a directory of one list is, contains or lies below a directory of the other.
func PathsOverlap(these, those []string) bool {
	return slices.ContainsFunc(these, func(a string) bool {
		return slices.ContainsFunc(those, func(b string) bool { return isWithin(a, b) || isWithin(b, a) })
	})
}

// isWithin reports whether dir is parent or lies below it.
func isWithin(dir, parent string) bool {
	return strings.HasPrefix(path.Clean(dir)+"/", path.Clean(parent)+"/")
}
