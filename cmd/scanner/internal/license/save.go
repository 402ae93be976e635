package license

import (
	"compress/gzip"
	"encoding/gob"
	"errors"
	"io"

	"github.com/google/licensecheck"
)

// maxSavedResults keeps Load to a few milliseconds.
const maxSavedResults = 4000

// Load reads the results that Save wrote. If the data is damaged, it returns an error and uses none of it.
func (m *Matcher) Load(r io.Reader) error {
	checksummed, err := gzip.NewReader(r)
	if err != nil {
		return err
	}
	var results map[textHash]licensecheck.Coverage
	if err := gob.NewDecoder(checksummed).Decode(&results); err != nil {
		return err
	}
	// gzip verifies its checksum only at the end of the stream.
	if _, err := io.Copy(io.Discard, checksummed); err != nil {
		return err
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	m.loaded = results
	return nil
}

// Unsaved reports whether Scan has computed a result that Load did not provide.
func (m *Matcher) Unsaved() bool {
	m.mu.Lock()
	defer m.mu.Unlock()

	for hash := range m.results {
		if _, wasLoaded := m.loaded[hash]; !wasLoaded {
			return true
		}
	}
	return false
}

// Save writes the results of all scans, and as many loaded results as fit. It must not run concurrently with Scan.
func (m *Matcher) Save(w io.Writer) error {
	results := map[textHash]licensecheck.Coverage{}
	for hash, result := range m.results {
		results[hash] = result()
	}
	for hash, result := range m.loaded {
		if len(results) < maxSavedResults {
			results[hash] = result
		}
	}

	// gzip is used only for its checksum. NewWriterLevel fails only for an invalid level.
	checksummed, _ := gzip.NewWriterLevel(w, gzip.NoCompression)
	return errors.Join(gob.NewEncoder(checksummed).Encode(results), checksummed.Close())
}
