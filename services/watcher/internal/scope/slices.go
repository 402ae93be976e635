package scope

import (
	"encoding/json"
	"hash/crc32"
	"strconv"

	"github.com/stocktake-k8s/stocktake/internal/names"
	"github.com/stocktake-k8s/stocktake/internal/redact"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

// sliceSize is the most entries that a slice has on average.
const sliceSize = 400

// idleWorkloads lists the templates of the workloads whose pods do not show what they will run.
func (r *resolver) idleWorkloads() (idle []messages.Use) {
	for _, object := range r.cluster.OtherWorkloads() {
		workload := messages.Workload{Namespace: object.Namespace, Kind: object.Kind, Name: object.Name}
		// Their owner holds the template.
		if object.Owner.Name != "" && object.Kind == "ReplicaSet" || object.Owner.Kind == "CronJob" {
			continue
		} else if object.Kind == "Job" {
			workload = topOwner(r.cluster, object)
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
func (s *Scope) Slices() (slices map[string]*messages.Slice, checksums map[string]string) {
	count := uint32(1)
	for int(count)*sliceSize < len(s.idle)+len(s.overflow) {
		count *= 2
	}
	slices, checksums = map[string]*messages.Slice{}, map[string]string{}
	sliceOf := func(entry messages.Use) *messages.Slice {
		id := strconv.Itoa(int(crc32.ChecksumIEEE([]byte(entry.Namespace+entry.Name+entry.Image)) % count))
		if slices[id] == nil {
			slices[id] = &messages.Slice{}
		}
		return slices[id]
	}
	for _, entry := range mergeUses(s.idle) {
		slice := sliceOf(entry)
		slice.Idle = append(slice.Idle, entry)
	}
	for _, entry := range mergeUses(s.overflow) {
		slice := sliceOf(entry)
		slice.Overflow = append(slice.Overflow, entry)
	}
	for id, slice := range slices {
		data, _ := json.Marshal(slice) // strings always encode
		slice.Checksum = names.Hash(string(data))
		checksums[id] = slice.Checksum
	}
	return slices, checksums
}
