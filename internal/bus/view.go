package bus

import (
	"encoding/json"
	"hash/maphash"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
)

// view is what the stream holds, as of one sequence number.
type view struct {
	created  time.Time
	sequence uint64
	// opened is the stream's last sequence number when the view was begun.
	opened uint64
	scans  map[types.UID]map[statemsg.Key]entry
	// held counts the entries, each of which stands for one message in the stream.
	held uint64
	// epochs holds each producer's highest epoch so far.
	epochs map[string]int64
	// doubted is set when a reader suspects that the stream has lost one of its messages.
	doubted bool
}

type entry struct {
	// value is the last message that was accepted, if any was.
	value any
	// sum identifies the bytes in the stream. It is zero when they were refused, which makes their
	// producer overwrite them.
	sum uint64
}

var seed = maphash.MakeSeed()

func checksum(data []byte) uint64 { return maphash.Bytes(seed, data) | 1 }

func newView() *view {
	return &view{scans: map[types.UID]map[statemsg.Key]entry{}, epochs: map[string]int64{}}
}

// apply takes the next message of the stream, and reports whether it was accepted.
func (v *view) apply(key statemsg.Key, epoch int64, data []byte) bool {
	current := epoch >= v.epochs[key.Producer()]
	if current {
		v.epochs[key.Producer()] = epoch
	}
	if key.Kind == statemsg.KindLeader {
		return current
	}
	uid := types.UID(key.Scan)
	entries := v.scans[uid]
	if entries == nil {
		entries = map[statemsg.Key]entry{}
		v.scans[uid] = entries
	}
	before := len(entries)
	accepted := current
	if value := decode(key.Kind, data); current && value != nil {
		entries[key] = entry{value: value, sum: checksum(data)}
	} else if current && len(data) == 0 {
		delete(entries, key)
	} else {
		entries[key], accepted = entry{value: entries[key].value}, false
	}
	v.held = v.held + uint64(len(entries)) - uint64(before)
	if len(entries) == 0 {
		delete(v.scans, uid)
	}
	return accepted
}

// decode returns nil for a tombstone, and for a message that readers could not rely on.
func decode(kind statemsg.Kind, data []byte) any {
	switch kind {
	case statemsg.KindScan:
		return decodeAs(data, func(*statemsg.Scan) bool { return true })
	case statemsg.KindImage:
		return decodeAs(data, func(image *statemsg.Image) bool { return len(image.Refs) > 0 })
	case statemsg.KindWorkloadSlice:
		return decodeAs(data, func(*statemsg.WorkloadSlice) bool { return true })
	case statemsg.KindRunRequest:
		return decodeAs(data, func(*statemsg.RunRequest) bool { return true })
	case statemsg.KindJob:
		return decodeAs(data, func(job *statemsg.Job) bool { return len(job.Image.Refs) > 0 })
	case statemsg.KindDispatchStatus:
		return decodeAs(data, func(*statemsg.DispatchStatus) bool { return true })
	default:
		return nil
	}
}

func decodeAs[T any](data []byte, usable func(*T) bool) any {
	value := new(T)
	if json.Unmarshal(data, value) != nil || !usable(value) {
		return nil
	}
	return value
}

// Snapshot is what the stream holds for one scan. Its maps are the caller's; the messages in them
// are shared, and must not be changed.
type Snapshot struct {
	// Synced is false while NATS is out of reach, when the rest may be old.
	Synced bool
	// ConfirmedAt is when the watcher last said that its messages follow the cluster.
	ConfirmedAt    time.Time
	Scan           *statemsg.Scan
	Images         map[string]*statemsg.Image
	Slices         map[string]*statemsg.WorkloadSlice
	RunRequest     *statemsg.RunRequest
	Jobs           map[string]*statemsg.Job
	DispatchStatus *statemsg.DispatchStatus
}

// Complete reports whether Images is exactly the set that Scan was published with. Only then does
// an image's absence mean anything.
func (s Snapshot) Complete() bool {
	return s.Synced && s.Scan != nil && s.Scan.Problem == nil && statemsg.ChecksumImages(maps.Values(s.Images)) == s.Scan.Images
}

// SlicesComplete is Complete for Slices.
func (s Snapshot) SlicesComplete() bool {
	return s.Scan != nil && maps.EqualFunc(s.Slices, s.Scan.Slices, func(slice *statemsg.WorkloadSlice, checksum string) bool { return slice.Checksum == checksum })
}

// Snapshot returns the view of one scan.
func (b *Bus) Snapshot(uid types.UID) Snapshot {
	b.mu.Lock()
	defer b.mu.Unlock()
	snapshot := Snapshot{
		Synced: b.live, ConfirmedAt: b.confirmed[uid],
		Images: map[string]*statemsg.Image{}, Slices: map[string]*statemsg.WorkloadSlice{}, Jobs: map[string]*statemsg.Job{},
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

// Scan returns only the Scan of a Snapshot, at less cost.
func (b *Bus) Scan(uid types.UID) *statemsg.Scan {
	b.mu.Lock()
	defer b.mu.Unlock()
	scan, _ := b.view.scans[uid][statemsg.Key{Kind: statemsg.KindScan, Scan: string(uid), ID: statemsg.None}].value.(*statemsg.Scan)
	return scan
}
