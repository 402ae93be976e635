package bus

import (
	"encoding/json"
	"hash/maphash"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
)

// view is an in-memory copy of the state stream, like an informer's cache.
type view struct {
	streamCreated time.Time
	// sequence is the stream sequence of the last message that was received.
	sequence uint64
	// replayEnd is the stream's last sequence when the view was created. Messages up to it are replayed ones.
	replayEnd uint64
	scans     map[types.UID]map[statemsg.Key]entry
	// entryCount is the number of entries in scans. The stream holds one message for each.
	entryCount uint64
	// epochs holds each producer's highest epoch so far.
	epochs          map[string]int64
	resyncRequested bool
}

// entry is the state of one subject.
type entry struct {
	// value is the last accepted message, decoded. It is nil if no message was accepted.
	value any
	// checksum identifies the bytes that are in the stream. It is zero if they were rejected, so that the
	// producer's next diff overwrites them.
	checksum uint64
}

var seed = maphash.MakeSeed()

// checksum never returns zero, which marks a rejected message.
func checksum(data []byte) uint64 { return maphash.Bytes(seed, data) | 1 }

func newView() *view {
	return &view{scans: map[types.UID]map[statemsg.Key]entry{}, epochs: map[string]int64{}}
}

// apply adds the stream's next message to the view. It rejects a message that is malformed or from a stale
// leader, and then keeps the subject's previous value.
func (v *view) apply(key statemsg.Key, epoch int64, data []byte) (accepted bool) {
	fromLeader := epoch >= v.epochs[key.Producer()]
	if fromLeader {
		v.epochs[key.Producer()] = epoch
	}
	if key.Kind == statemsg.KindLeader {
		return fromLeader
	}

	uid := types.UID(key.Scan)
	entries := v.scans[uid]
	if entries == nil {
		entries = map[statemsg.Key]entry{}
		v.scans[uid] = entries
	}
	countBefore := len(entries)

	value := decode(key.Kind, data)
	isTombstone := len(data) == 0
	accepted = fromLeader && (value != nil || isTombstone)
	switch {
	case !accepted:
		entries[key] = entry{value: entries[key].value}
	case isTombstone:
		delete(entries, key)
	default:
		entries[key] = entry{value: value, checksum: checksum(data)}
	}

	v.entryCount = v.entryCount + uint64(len(entries)) - uint64(countBefore)
	if len(entries) == 0 {
		delete(v.scans, uid)
	}
	return accepted
}

// decode returns nil for a tombstone or a malformed message. An image without refs is malformed, because
// readers use its first ref without a check.
func decode(kind statemsg.Kind, data []byte) any {
	switch kind {
	case statemsg.KindScan:
		return decodeAs[statemsg.Scan](data, nil)
	case statemsg.KindImage:
		return decodeAs(data, func(image *statemsg.Image) bool { return len(image.Refs) > 0 })
	case statemsg.KindWorkloadSlice:
		return decodeAs[statemsg.WorkloadSlice](data, nil)
	case statemsg.KindRunRequest:
		return decodeAs[statemsg.RunRequest](data, nil)
	case statemsg.KindJob:
		return decodeAs(data, func(job *statemsg.Job) bool { return len(job.Image.Refs) > 0 })
	case statemsg.KindDispatchStatus:
		return decodeAs[statemsg.DispatchStatus](data, nil)
	default:
		return nil
	}
}

// decodeAs returns a *T, or nil if data is not a valid T. The valid function is optional.
func decodeAs[T any](data []byte, valid func(*T) bool) any {
	value := new(T)
	if err := json.Unmarshal(data, value); err != nil {
		return nil
	}
	if valid != nil && !valid(value) {
		return nil
	}
	return value
}
