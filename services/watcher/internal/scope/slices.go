package scope

import (
	"encoding/json"
	"hash/crc32"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/names"
	"github.com/stocktake-k8s/stocktake/internal/redact"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

// sliceSize is the most entries that a slice has on average.
const sliceSize = 400

// idleWorkloads lists the templates of the workloads whose pods do not show what they will run.
func (r *resolver) idleWorkloads() (idle []messages.Use) {
	others, read := r.cluster.OtherWorkloads(), sets.New[messages.Workload]()
	for _, object := range slices.Concat(others, r.cluster.Objects()) {
		if object.Kind != "Pod" && object.Kind != "ReplicaSet" {
			read.Insert(messages.Workload{Namespace: object.Namespace, Kind: object.Kind, Name: object.Name})
		}
	}
	for _, object := range others {
		workload := messages.Workload{Namespace: object.Namespace, Kind: object.Kind, Name: object.Name}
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
			idle = append(idle, messages.Use{Workload: workload, Running: new(false)})
		}
		for _, container := range object.Containers {
			if r.includes(container) {
				idle = append(idle, messages.Use{
					Workload: workload, Containers: []string{container.Name}, Running: new(false), Image: redact.Text(container.Image, maxRefLength),
				})
			}
		}
	}
	return idle
}

// Slices returns the scan's slices and their checksums, by ID. An entry's slice follows from its hash,
// so a change to one workload rewrites one slice.
func (s *Scope) Slices() (lists map[string]*messages.Slice, checksums map[string]string) {
	count := uint32(1)
	for int(count)*sliceSize < len(s.idle)+len(s.overflow) {
		count *= 2
	}
	lists, checksums = map[string]*messages.Slice{}, map[string]string{}
	sliceOf := func(entry messages.Use) *messages.Slice {
		id := strconv.Itoa(int(crc32.ChecksumIEEE([]byte(entry.Namespace+entry.Name+entry.Image)) % count))
		if lists[id] == nil {
			lists[id] = &messages.Slice{}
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
