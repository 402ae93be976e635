package license

import (
	"compress/gzip"
	"encoding/gob"
	"errors"
	"io"

	"github.com/google/licensecheck"
)

// maxRemembered keeps Load to a few milliseconds.
const maxRemembered = 4000

// Load recalls the answers that Save wrote, unless they are damaged.
func (m *Matcher) Load(r io.Reader) error {
	var answers map[textHash]licensecheck.Coverage
	checked, err := gzip.NewReader(r)
	if err == nil {
		err = gob.NewDecoder(checked).Decode(&answers)
	}
	if err == nil {
		_, err = io.Copy(io.Discard, checked) // the checksum is at the end
	}
	if err == nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.recalled = answers
	}
	return err
}

// Unsaved reports whether it has scanned a text that it did not recall.
func (m *Matcher) Unsaved() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for hash := range m.asked {
		if _, known := m.recalled[hash]; !known {
			return true
		}
	}
	return false
}

// Save writes its answers, and as many recalled ones as there is room for. No Scan may be under way.
func (m *Matcher) Save(w io.Writer) error {
	answers := map[textHash]licensecheck.Coverage{}
	for hash, answer := range m.asked {
		answers[hash] = answer()
	}
	for hash, answer := range m.recalled {
		if len(answers) < maxRemembered {
			answers[hash] = answer
		}
	}
	checked, _ := gzip.NewWriterLevel(w, gzip.NoCompression) // a valid level
	return errors.Join(gob.NewEncoder(checked).Encode(answers), checked.Close())
}
