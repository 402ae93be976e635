package announce

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// baselineKey is the key of a namespace's baseline, and in the namespace "" that of the ledger's. No advisory has it.
const baselineKey = ""

// databaseKind orders databases by how much they can find.
type databaseKind int

const (
	sampleDatabase databaseKind = iota + 1
	fullDatabase
)

// databaseRank orders databases by their kind, and then by their age.
type databaseRank struct {
	Kind databaseKind `json:"kind"`
	// Built is in Unix seconds.
	Built int64 `json:"built"`
}

func rankOf(database *catalogapi.VulnerabilityDatabase) databaseRank {
	rank := databaseRank{Kind: fullDatabase, Built: database.Built.Unix()}
	if database.Sample {
		rank.Kind = sampleDatabase
	}
	return rank
}

func (r databaseRank) isBelow(other databaseRank) bool {
	return cmp.Or(cmp.Compare(r.Kind, other.Kind), cmp.Compare(r.Built, other.Built)) < 0
}

// announcement is what a vulnerability.resolved event repeats of the vulnerability.found event.
type announcement struct {
	Aliases        []string            `json:"aliases,omitempty"`
	Severity       catalogapi.Severity `json:"severity"`
	KnownExploited bool                `json:"knownExploited,omitempty"`
	// PartlyCovered is true if it was found while the scans selected only some of the namespace's workloads.
	PartlyCovered bool `json:"partlyCovered,omitempty"`
}

// baseline marks a namespace whose findings are recorded without events.
type baseline struct {
	// FirstFinding is zero until the namespace has one.
	FirstFinding time.Time `json:"firstFinding,omitzero"`
}

// ledger is the memory of what subscribers have been told, or would have been but for a baseline.
type ledger struct {
	// best is that of the best database so far, or zero.
	best      databaseRank
	baselines map[string]baseline
	// announced is keyed by namespace, and then by advisory.
	announced map[string]map[string]*announcement
	// decoded lets the namespaces share their announcements. It is keyed by their JSON.
	decoded map[string]*announcement
}

// maxDecoded limits the announcements that are remembered only for sharing.
const maxDecoded = 50_000

func newLedger() *ledger {
	return &ledger{
		baselines: map[string]baseline{},
		announced: map[string]map[string]*announcement{},
		decoded:   map[string]*announcement{},
	}
}

func loadLedger(ctx context.Context, db storage.Announcements) (*ledger, error) {
	rows, err := db.Announced(ctx)
	if err != nil {
		return nil, err
	}
	l := newLedger()
	l.apply(rows)
	return l, nil
}

// namespaces returns those of which the ledger has anything, which may have been deleted.
func (l *ledger) namespaces() sets.Set[string] {
	return sets.KeySet(l.announced).Union(sets.KeySet(l.baselines))
}

// newRow returns the change that stores a value, or deletes it if it is nil.
func newRow(namespace, key string, value any) storage.Announcement {
	row := storage.Announcement{Namespace: namespace, Key: key}
	if value != nil {
		row.Data, _ = json.Marshal(value) // It cannot fail for this package's types.
	}
	return row
}

// apply takes in stored rows. A row that cannot be decoded counts as its zero value, which repeats no event.
func (l *ledger) apply(rows []storage.Announcement) {
	for _, row := range rows {
		switch {
		case row.Namespace == "":
			_ = json.Unmarshal(row.Data, &l.best)
		case row.Key != baselineKey:
			l.applyAnnouncement(row)
		case row.Data == nil:
			delete(l.baselines, row.Namespace)
		default:
			var b baseline
			_ = json.Unmarshal(row.Data, &b)
			l.baselines[row.Namespace] = b
		}
	}
}

func (l *ledger) applyAnnouncement(row storage.Announcement) {
	if row.Data == nil {
		delete(l.announced[row.Namespace], row.Key)
		if len(l.announced[row.Namespace]) == 0 {
			delete(l.announced, row.Namespace)
		}
		return
	}

	shared := l.decoded[string(row.Data)]
	if shared == nil {
		if len(l.decoded) >= maxDecoded {
			clear(l.decoded)
		}
		shared = &announcement{Severity: catalogapi.SeverityUnknown}
		_ = json.Unmarshal(row.Data, shared)
		l.decoded[string(row.Data)] = shared
	}
	if l.announced[row.Namespace] == nil {
		l.announced[row.Namespace] = map[string]*announcement{}
	}
	l.announced[row.Namespace][row.Key] = shared
}
