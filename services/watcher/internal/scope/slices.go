package scope

import (
	"encoding/json"
	"hash/crc32"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// sliceSize is the most entries that a slice has on average.
const sliceSize = 400

// idleWorkloads lists the templates of the workloads whose pods do not show what they will run.
func (r *resolver) idleWorkloads() (idle []stocktake.WorkloadImage) {
	others, read := r.cluster.OtherWorkloads(), sets.New[workloadKey]()
	for _, object := range slices.Concat(others, r.cluster.Objects()) {
		if object.Kind != "Pod" && object.Kind != "ReplicaSet" {
			read.Insert(workloadKey{Namespace: object.Namespace, Kind: object.Kind, Name: object.Name})
		}
	}
	for _, object := range others {
		workload := workloadKey{Namespace: object.Namespace, Kind: object.Kind, Name: object.Name}
		if object.Kind == "Job" || object.Kind == "ReplicaSet" {
			workload = topOwner(r.cluster, object)
		}
		// Their owner holds the template. The ReplicaSet of a kind that is not read stands for that owner.
		if object.Owner.Kind == "CronJob" || object.Kind == "ReplicaSet" && (object.Owner.Kind == "Deployment" || read.Has(workload)) {
			continue
		}
		active := r.active.Has(workload)
		if object.Finished || active && !object.Idle || !r.selects(object) {
			continue
		}
		if object.Kind == "ReplicaSet" { // only its metadata is watched
			idle = append(idle, stocktake.WorkloadImage{Workload: workload.entry(new(false))})
		}
		for _, container := range object.Containers {
			if r.includes(container) {
				idle = append(idle, stocktake.WorkloadImage{
					Workload: workload.entry(new(false), container.Name), Image: redact.Text(container.Image, maxRefLength),
				})
			}
		}
	}
	return idle
}

// Slices returns the scan's slices and their checksums, by ID. An entry's slice follows from its hash,
// so a change to one workload rewrites one slice.
func (s *Scope) Slices() (lists map[string]*statemsg.WorkloadSlice, checksums map[string]string) {
	count := uint32(1)
	for int(count)*sliceSize < len(s.idle)+len(s.overflow) {
		count *= 2
	}
	lists, checksums = map[string]*statemsg.WorkloadSlice{}, map[string]string{}
	sliceOf := func(entry stocktake.WorkloadImage) *statemsg.WorkloadSlice {
		id := strconv.Itoa(int(crc32.ChecksumIEEE([]byte(entry.Namespace+entry.Name+entry.Image)) % count))
		if lists[id] == nil {
			lists[id] = &statemsg.WorkloadSlice{}
		}
		return lists[id]
	}
	for _, entry := range mergeUses(s.idle) {
		slice := sliceOf(entry)
		slice.Idle = append(slice.Idle, entry)
	}
	for _, entry := range mergeUses(s.overflow) {
		slice := sliceOf(entry)
		slice.Overflow = append(slice.Overflow, entry)
	}
	for id, slice := range lists {
		data, _ := json.Marshal(slice) // strings always encode
		slice.Checksum = names.Hash(string(data))
		checksums[id] = slice.Checksum
	}
	return lists, checksums
}
