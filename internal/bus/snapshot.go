package bus

import (
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
)

// Snapshot holds one scan's messages at one moment. The caller may change the maps. The messages in them
// are shared with the view, and must not be changed.
type Snapshot struct {
	// Synced is false while NATS is unreachable. The other fields may then be stale.
	Synced bool
	// ConfirmedAt is when the watcher last confirmed that its messages for this scan match the cluster.
	ConfirmedAt time.Time
	Scan        *statemsg.Scan
	// Images is keyed by image key.
	Images map[string]*statemsg.Image
	// Slices is keyed by slice ID.
	Slices     map[string]*statemsg.WorkloadSlice
	RunRequest *statemsg.RunRequest
	// Jobs is keyed by Job name.
	Jobs           map[string]*statemsg.Job
	DispatchStatus *statemsg.DispatchStatus
}

// Complete reports whether Images is exactly the set that Scan was published with. Only then does a missing
// image mean that the image has left the scope.
func (s Snapshot) Complete() bool {
	if !s.Synced || s.Scan == nil || s.Scan.Problem != nil {
		return false
	}
	return statemsg.ChecksumImages(maps.Values(s.Images)) == s.Scan.Images
}

// SlicesComplete reports whether Slices is exactly the set that Scan was published with.
func (s Snapshot) SlicesComplete() bool {
	hasChecksum := func(slice *statemsg.WorkloadSlice, checksum string) bool { return slice.Checksum == checksum }
	return s.Scan != nil && maps.EqualFunc(s.Slices, s.Scan.Slices, hasChecksum)
}

// Snapshot returns the messages that the view holds for one scan.
func (b *Bus) Snapshot(uid types.UID) Snapshot {
	b.mu.Lock()
	defer b.mu.Unlock()

	snapshot := Snapshot{
		Synced:      b.synced,
		ConfirmedAt: b.confirmedAt[uid],
		Images:      map[string]*statemsg.Image{},
		Slices:      map[string]*statemsg.WorkloadSlice{},
		Jobs:        map[string]*statemsg.Job{},
	}
	for key, entry := range b.view.scans[uid] {
		switch value := entry.value.(type) {
		case *statemsg.Scan:
			snapshot.Scan = value
		case *statemsg.Image:
			snapshot.Images[value.Key] = value
		case *statemsg.WorkloadSlice:
			snapshot.Slices[key.ID] = value
		case *statemsg.RunRequest:
			snapshot.RunRequest = value
		case *statemsg.Job:
			snapshot.Jobs[value.Name] = value
		case *statemsg.DispatchStatus:
			snapshot.DispatchStatus = value
		}
	}
	return snapshot
}

// Scan returns a scan's Scan message, or nil. It is cheaper than Snapshot.
func (b *Bus) Scan(uid types.UID) *statemsg.Scan {
	b.mu.Lock()
	defer b.mu.Unlock()
	key := statemsg.Key{Kind: statemsg.KindScan, Scan: string(uid), ID: statemsg.None}
	scan, _ := b.view.scans[uid][key].value.(*statemsg.Scan)
	return scan
}
