package findings

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// The keys of the values in storage.State.
const (
	databaseKey = "findings/database"
	namesKey    = "findings/names"
)

var errNoDatabaseID = errors.New("the vulnerability database has no ID")

// SetStatus records the matcher's report. A status without a database leaves the last one in use, with its findings.
func (s *Store) SetStatus(ctx context.Context, status vuln.Status) error {
	if status.Database != nil && status.Database.ID == "" {
		return errNoDatabaseID
	}
	s.heardAt.Store(s.clock.Now().Unix())
	s.writeMu.Lock()
	defer s.writeMu.Unlock()

	current := s.Snapshot()
	database, problem := current.database, truncate(status.Problem, maxTextLength)
	var err error
	if status.Database != nil && !isSameDatabase(status.Database, database) {
		// The new database takes effect even if the disk is full, or the old findings would pass for current ones.
		database = new(*status.Database)
		s.databaseUnsaved = true
	}
	if s.databaseUnsaved {
		encoded, _ := json.Marshal(database) // It cannot fail for this type.
		err = s.db.SetValue(ctx, databaseKey, encoded)
		s.databaseUnsaved = err != nil
	}
	if database != current.database || problem != current.problem {
		s.publish(func(next *Snapshot) { next.database, next.problem = database, problem })
	}
	return err
}

func isSameDatabase(a, b *catalogapi.VulnerabilityDatabase) bool {
	return b != nil && a.ID == b.ID && a.Built.Unix() == b.Built.Unix() && a.Source == b.Source && a.Sample == b.Sample
}

// HasAdvisoryNames reports whether the latest call of SetAdvisoryNames was for a database.
func (s *Store) HasAdvisoryNames(databaseID string) bool {
	return databaseID != "" && s.Snapshot().known.databaseID == databaseID
}

// SetAdvisoryNames records the names for which a database says which packages are affected.
func (s *Store) SetAdvisoryNames(ctx context.Context, databaseID string, names []string) error {
	known := knownNames{databaseID: databaseID, hashes: make([]storage.FindingID, len(names))}
	for i, name := range names {
		known.hashes[i] = hash(strings.ToUpper(name))
	}
	slices.Sort(known.hashes)
	known.hashes = slices.Compact(known.hashes)

	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	if err := s.db.SetValue(ctx, namesKey, known.encode()); err != nil {
		return err
	}
	s.publish(func(next *Snapshot) { next.known = known })
	return nil
}

// knownNames holds hashes, because a database has several hundred thousand names.
type knownNames struct {
	databaseID string
	// hashes is sorted.
	hashes []storage.FindingID
}

func (k knownNames) has(name string) bool {
	_, found := slices.BinarySearch(k.hashes, hash(strings.ToUpper(name)))
	return found
}

// encode returns the number of hashes, the hashes, and the database's ID.
func (k knownNames) encode() []byte {
	encoded := binary.LittleEndian.AppendUint64(make([]byte, 0, idSize*(len(k.hashes)+1)), uint64(len(k.hashes)))
	for _, id := range k.hashes {
		encoded = binary.LittleEndian.AppendUint64(encoded, uint64(id))
	}
	return append(encoded, k.databaseID...)
}

// decodeKnownNames returns the zero value for what it cannot decode, so that the matcher sends the names again.
func decodeKnownNames(encoded []byte) knownNames {
	if len(encoded) < idSize || binary.LittleEndian.Uint64(encoded) >= uint64(len(encoded)/idSize) {
		return knownNames{}
	}
	hashes := make([]storage.FindingID, binary.LittleEndian.Uint64(encoded))
	for i := range hashes {
		hashes[i] = storage.FindingID(binary.LittleEndian.Uint64(encoded[idSize*(i+1):]))
	}
	return knownNames{databaseID: string(encoded[idSize*(len(hashes)+1):]), hashes: hashes}
}
