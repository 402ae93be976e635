package scope

import (
	"encoding/json"
	"hash/crc32"
	"strconv"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// targetSliceSize is the limit on the average number of entries in a WorkloadSlice.
const targetSliceSize = 400

// Slices returns the scan's WorkloadSlices and their checksums, both by slice ID. An entry's hash decides its
// slice, so a change to one entry rewrites only one slice.
func (s *Scope) Slices() (byID map[string]*statemsg.WorkloadSlice, checksums map[string]string) {
	// The count is a power of two, so that it seldom changes.
	count := uint32(1)
	for int(count)*targetSliceSize < len(s.idle)+len(s.overflow) {
		count *= 2
	}

	byID = map[string]*statemsg.WorkloadSlice{}
	sliceFor := func(entry stocktake.WorkloadImage) *statemsg.WorkloadSlice {
		hash := crc32.ChecksumIEEE([]byte(entry.Namespace + entry.Name + entry.Image))
		id := strconv.Itoa(int(hash % count))
		if byID[id] == nil {
			byID[id] = &statemsg.WorkloadSlice{}
		}
		return byID[id]
	}
	for _, entry := range mergeEntries(s.idle) {
		slice := sliceFor(entry)
		slice.Idle = append(slice.Idle, entry)
	}
	for _, entry := range mergeEntries(s.overflow) {
		slice := sliceFor(entry)
		slice.Overflow = append(slice.Overflow, entry)
	}

	checksums = map[string]string{}
	for id, slice := range byID {
		data, _ := json.Marshal(slice) // Strings always encode.
		slice.Checksum = names.Hash(string(data))
		checksums[id] = slice.Checksum
	}
	return byID, checksums
}
