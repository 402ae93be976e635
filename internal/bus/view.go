package bus

import (
	"encoding/json"
	"hash/maphash"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

// view is what the stream holds, as of one sequence number.
type view struct {
	created  time.Time
	sequence uint64
	// opened is the stream's last sequence number when the view was begun.
	opened uint64
	scans  map[types.UID]map[messages.Key]entry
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
	return &view{scans: map[types.UID]map[messages.Key]entry{}, epochs: map[string]int64{}}
}

// apply takes the next message of the stream, and reports whether it was accepted.
func (v *view) apply(key messages.Key, epoch int64, data []byte) bool {
	current := epoch >= v.epochs[key.Producer()]
	if current {
		v.epochs[key.Producer()] = epoch
	}
	if key.Kind == messages.KindLeader {
		return current
	}
	uid := types.UID(key.Scan)
	entries := v.scans[uid]
	if entries == nil {
		entries = map[messages.Key]entry{}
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
func decode(kind messages.Kind, data []byte) any {
	switch kind {
	case messages.KindScan:
		return decodeAs(data, func(*messages.Scan) bool { return true })
	case messages.KindImage:
		return decodeAs(data, func(image *messages.Image) bool { return len(image.Refs) > 0 })
	case messages.KindSlice:
		return decodeAs(data, func(*messages.Slice) bool { return true })
	case messages.KindFire:
		return decodeAs(data, func(*messages.Fire) bool { return true })
	case messages.KindJob:
		return decodeAs(data, func(job *messages.Job) bool { return len(job.Image.Refs) > 0 })
	case messages.KindDispatch:
		return decodeAs(data, func(*messages.Dispatch) bool { return true })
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
	// Live is false while NATS is out of reach, when the rest may be old.
	Live bool
	// ConfirmedAt is when the watcher last said that its messages follow the cluster.
	ConfirmedAt time.Time
	Scan        *messages.Scan
	Images      map[string]*messages.Image
	Slices      map[string]*messages.Slice
	Fire        *messages.Fire
	Jobs        map[string]*messages.Job
	Dispatch    *messages.Dispatch
}

// Complete reports whether Images is exactly the set that Scan was published with. Only then does
// an image's absence mean anything.
func (s Snapshot) Complete() bool {
	return s.Live && s.Scan != nil && s.Scan.Problem == nil && messages.TakeCensus(maps.Values(s.Images)) == s.Scan.Images
}

// SlicesComplete is Complete for Slices.
func (s Snapshot) SlicesComplete() bool {
	return s.Scan != nil && maps.EqualFunc(s.Slices, s.Scan.Slices, func(slice *messages.Slice, checksum string) bool { return slice.Checksum == checksum })
}

// Snapshot returns the view of one scan.
func (b *Bus) Snapshot(uid types.UID) Snapshot {
	b.mu.Lock()
	defer b.mu.Unlock()
	snapshot := Snapshot{
		Live: b.live, ConfirmedAt: b.confirmed[uid],
		Images: map[string]*messages.Image{}, Slices: map[string]*messages.Slice{}, Jobs: map[string]*messages.Job{},
	}
	for key, entry := range b.view.scans[uid] {
		switch value := entry.value.(type) {
		case *messages.Scan:
			snapshot.Scan = value
		case *messages.Image:
			snapshot.Images[value.Key] = value
		case *messages.Slice:
			snapshot.Slices[key.ID] = value
		case *messages.Fire:
			snapshot.Fire = value
		case *messages.Job:
			snapshot.Jobs[value.Name] = value
		case *messages.Dispatch:
			snapshot.Dispatch = value
		}
	}
	return snapshot
}

// Scan returns only the Scan of a Snapshot, at less cost.
func (b *Bus) Scan(uid types.UID) *messages.Scan {
	b.mu.Lock()
	defer b.mu.Unlock()
	scan, _ := b.view.scans[uid][messages.Key{Kind: messages.KindScan, Scan: string(uid), ID: messages.None}].value.(*messages.Scan)
	return scan
}
