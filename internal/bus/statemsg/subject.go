package statemsg

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// StateVersion is part of every state subject. A service ignores versions other than its own.
const StateVersion = "v1"

// EpochHeader carries the epoch of the leader that sent a state message. The epoch is a fencing token: a
// message is from a stale leader if its producer used a higher epoch earlier in the stream.
const EpochHeader = "Stocktake-Epoch"

// Buckets is the number of hash buckets for scans. A scan's bucket is a token of its subjects, so a shard
// can select its scans with subject filters.
const Buckets = 16

// Kind is a kind of state message, and a token of its subject.
type Kind string

// The kinds of state message.
const (
	KindScan          Kind = "scan"
	KindImage         Kind = "image"
	KindWorkloadSlice Kind = "slice"
	// KindRunRequest keeps the token "fire", because NATS permissions and running services depend on it.
	KindRunRequest     Kind = "fire"
	KindJob            Kind = "job"
	KindDispatchStatus Kind = "dispatch"
	// KindLeader publishes a producer's epoch, and has the producer as its ID. The watcher sends its
	// Heartbeat as this kind.
	KindLeader Kind = "leader"
)

// None is the placeholder for a field of a Key that its kind does not use.
const None = "_"

// Key identifies one subject of the state stream. An empty message on the subject is a tombstone.
type Key struct {
	Kind Kind
	// Scan is the UID of a NamespaceScan.
	Scan string
	// ID tells a scan's images, slices or Jobs apart. It must not contain a dot.
	ID string
}

// Producer names the service that writes the key.
func (k Key) Producer() string {
	switch k.Kind {
	case KindScan, KindImage, KindWorkloadSlice:
		return "watcher"
	case KindRunRequest:
		return "scheduler"
	case KindJob, KindDispatchStatus:
		return "dispatcher"
	default:
		return k.ID
	}
}

// LeaderKey is the key under which a producer publishes its epoch.
func LeaderKey(producer string) Key { return Key{Kind: KindLeader, Scan: None, ID: producer} }

// StateStream names the stream of state messages.
func StateStream(prefix string) string { return strings.ToUpper(prefix) + "_STATE" }

// StateSubjects matches the state subjects of every version.
func StateSubjects(prefix string) string { return prefix + ".state.>" }

// Filter matches the subjects of one kind.
func (k Kind) Filter(prefix string) string { return stateRoot(prefix) + string(k) + ".>" }

// Subject is <prefix>.state.<version>.<kind>.<bucket>.<scan>.<id>.
func (k Key) Subject(prefix string) string {
	return fmt.Sprintf("%s%s.%d.%s.%s", stateRoot(prefix), k.Kind, bucketOf(k.Scan), k.Scan, k.ID)
}

func bucketOf(scan string) int { return int(sha256.Sum256([]byte(scan))[0] % Buckets) }

// Shard selects the buckets whose number modulo Count is Index. The zero value selects every bucket.
type Shard struct{ Index, Count int }

// Contains reports whether a scan, by its UID, is in one of the shard's buckets.
func (s Shard) Contains(scan string) bool { return s.Count < 2 || bucketOf(scan)%s.Count == s.Index }

// Filters match the subjects of one kind in the shard's buckets.
func (s Shard) Filters(prefix string, kind Kind) (filters []string) {
	if s.Count < 2 {
		return []string{kind.Filter(prefix)}
	}
	for bucket := s.Index; bucket < Buckets; bucket += s.Count {
		filters = append(filters, fmt.Sprintf("%s%s.%d.>", stateRoot(prefix), kind, bucket))
	}
	return filters
}

// ParseSubject reverses Key.Subject.
func ParseSubject(prefix, subject string) (Key, error) {
	rest, ok := strings.CutPrefix(subject, stateRoot(prefix))
	tokens := strings.Split(rest, ".")
	if !ok || len(tokens) != 4 {
		return Key{}, fmt.Errorf("%q is not a %s state subject", subject, StateVersion)
	}
	return Key{Kind: Kind(tokens[0]), Scan: tokens[2], ID: tokens[3]}, nil
}

func stateRoot(prefix string) string { return prefix + ".state." + StateVersion + "." }
