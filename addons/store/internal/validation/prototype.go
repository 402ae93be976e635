package validation

import (
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

// The fields and labels that only unreleased prototypes of node-local pools used.
var (
	PrototypeFields = []string{
		"spec.storage.workload",
		"spec.storage.pools",
		"spec.storage.nodePools",
		"spec.poolName",
		"spec.nodePoolName",
	}
	PrototypeLabels = []string{meta.Group + "/storage-pool", meta.Group + "/node-pool"}
)

// MigrationAdvice follows the name of a prototype's field in a message.
const MigrationAdvice = "That is from a prototype of node-local pools. " +
	"Stop the prototype's pods, so that no two pods share an identity, and delete its GarageNodes. " +
	"Then list each pool under spec.storage.nodeLocalPools of a v1beta2 GarageCluster, " +
	"with the same host paths and RPC secret."

// IsPrototypeBacking reports whether only the prototypes used this value of a GarageNode's spec.backing.
func IsPrototypeBacking(backing string) bool {
	return backing == "StoragePool" || backing == "NodePool"
}

// decodeError is status.DecodeError, with MigrationAdvice added if an unknown field comes from a prototype.
func decodeError(object status.Object) *reasons.ConditionError {
	err := status.DecodeError(object)
	if err == nil {
		return nil
	}

	isMentioned := func(field string) bool { return strings.Contains(err.Message, field) }
	if slices.ContainsFunc(PrototypeFields, isMentioned) {
		err.Message += " " + MigrationAdvice
	}
	return err
}
