// Package vulndb keeps the matcher's last good database archive on the catalog's volume, and hands imported files to
// the matcher. It serves the protocol of package dbarchive, and never opens an archive.
//
// The directory has the archive, named after its checksum, and saved.json, which describes it. An import lasts only as
// long as the request that brought it, so its file is a temporary one until the matcher accepts it.
package vulndb

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/storage/atomicfile"
	"github.com/stocktake-k8s/stocktake/internal/vuln/dbarchive"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomfile"
)

const savedFile = "saved.json"

var errNotFound = errors.New("it has no such archive")

// Store is safe for concurrent use.
type Store struct {
	path   string
	volume *sbomfile.Dir

	mu      sync.Mutex
	saved   dbarchive.Archive
	pending *pendingImport
	// changed is closed and replaced whenever saved or pending changes.
	changed chan struct{}
}

// Open creates the directory if it is missing, and removes what an interrupted write has left there.
func Open(path string) (*Store, error) {
	volume, err := sbomfile.Open(path)
	if err != nil {
		return nil, err
	}
	s := &Store{path: path, volume: volume, changed: make(chan struct{})}

	data, err := os.ReadFile(filepath.Join(path, savedFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if json.Unmarshal(data, &s.saved) != nil || !dbarchive.IsChecksum(s.saved.Checksum) {
		s.saved = dbarchive.Archive{}
	}
	if _, err := os.Stat(s.pathOf(s.saved.Checksum)); errors.Is(err, fs.ErrNotExist) {
		s.saved = dbarchive.Archive{}
	}
	s.removeOthers()
	return s, nil
}

func (s *Store) pathOf(checksum string) string {
	return filepath.Join(s.path, imageref.DigestTag(checksum))
}

// state also returns a channel that is closed when the state changes.
func (s *Store) state() (dbarchive.State, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := dbarchive.State{Saved: s.saved}
	if s.pending != nil {
		state.Import = s.pending.Import
	}
	return state, s.changed
}

// notify needs mu.
func (s *Store) notify() {
	close(s.changed)
	s.changed = make(chan struct{})
}

// stage writes content to a temporary file, which the caller must remove. The size is -1 if it is not known.
func (s *Store) stage(content io.Reader, size int64) (path, checksum string, err error) {
	if size > dbarchive.MaxSize {
		return "", "", dbarchive.ErrTooLarge
	}
	if err := s.volume.Fits(size); err != nil {
		return "", "", err
	}
	file, err := os.CreateTemp(s.path, atomicfile.Partial)
	if err != nil {
		return "", "", err
	}
	checksum, err = dbarchive.Copy(s.volume.LeaveReserve(file), content)
	// The group may read it, because the catalog can come back under another user of that group.
	if err := cmp.Or(err, file.Chmod(0o660), file.Sync(), file.Close()); err != nil {
		_ = os.Remove(file.Name()) // Open removes a file that stays.
		return "", "", err
	}
	return file.Name(), checksum, nil
}

func (s *Store) save(archive dbarchive.Archive, content io.Reader, size int64) error {
	staged, checksum, err := s.stage(content, size)
	if err != nil {
		return err
	}
	defer os.Remove(staged)
	if checksum != archive.Checksum {
		return dbarchive.ErrChecksum
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	return s.commit(staged, archive)
}

// commit makes a staged file the saved archive. The earlier one stays until saved.json names the new. It needs mu.
func (s *Store) commit(staged string, archive dbarchive.Archive) error {
	defer s.removeOthers()
	if err := os.Rename(staged, s.pathOf(archive.Checksum)); err != nil {
		return err
	}
	describe := func(w io.Writer) error { return json.NewEncoder(w).Encode(archive) }
	if err := atomicfile.Write(filepath.Join(s.path, savedFile), describe); err != nil {
		return err
	}
	s.saved = archive
	s.notify()
	return nil
}

// removeOthers removes every archive but the saved one. The next call tries again what fails. It needs mu.
func (s *Store) removeOthers() {
	entries, _ := os.ReadDir(s.path)
	for _, entry := range entries {
		path := filepath.Join(s.path, entry.Name())
		if strings.HasPrefix(entry.Name(), "sha256-") && path != s.pathOf(s.saved.Checksum) {
			_ = os.Remove(path)
		}
	}
}

// openSaved verifies the saved archive. It forgets a damaged one, so that the matcher saves its own again.
func (s *Store) openSaved(checksum string) (*os.File, error) {
	if state, _ := s.state(); checksum != state.Saved.Checksum {
		return nil, errNotFound
	}
	file, err := os.Open(s.pathOf(checksum))
	if err == nil {
		if err = dbarchive.CopyVerified(io.Discard, file, checksum); err == nil {
			return file, nil
		}
		_ = file.Close()
	}
	if !errors.Is(err, dbarchive.ErrChecksum) && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.saved.Checksum == checksum {
		s.saved = dbarchive.Archive{}
		s.removeOthers()
		s.notify()
	}
	return nil, fmt.Errorf("%w: the file was damaged or missing", errNotFound)
}
