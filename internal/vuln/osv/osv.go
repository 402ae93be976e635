// Package osv decides which packages one OSV record (https://ossf.github.io/osv-schema/) affects. It serves the hours
// in which an advisory is public and no vulnerability database has it. It does no I/O.
//
// Whatever it cannot evaluate it reports, so that a record is never taken to rule out more than it does.
package osv

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

const (
	// MaxSize is the size of the largest record, in bytes.
	MaxSize = 4 << 20
	// maxTextLength limits an ID, a package's name and a version.
	maxTextLength = 512
	// maxEvents limits the events of all ranges, each of which has to be parsed.
	maxEvents = 10_000
	// maxKeys limits the names to look up. A Go import path has one for each module that could contain it.
	maxKeys = 50_000
	// maxComparisons limits the work of evaluating one record.
	maxComparisons = 1_000_000
)

// ErrTooLarge is returned for a record of more than MaxSize bytes.
var ErrTooLarge = fmt.Errorf("the OSV record is larger than %d MiB", MaxSize>>20)

// Record is a parsed record. It is not safe for concurrent use.
type Record struct {
	Advisory catalogapi.Advisory

	// byKey holds the affected packages by their key in the package index.
	byKey map[string][]*affected
	// byName groups the entries that have the same name and type.
	byName      map[[2]string][]*affected
	unsupported []string
	namesDistro bool
	comparisons int
}

// document is the part of the schema that is used.
type document struct {
	ID         string   `json:"id"`
	Aliases    []string `json:"aliases"`
	Withdrawn  string   `json:"withdrawn"`
	Summary    string   `json:"summary"`
	Details    string   `json:"details"`
	Severity   []score  `json:"severity"`
	Affected   []entry  `json:"affected"`
	References []struct {
		Type string `json:"type"`
		URL  string `json:"url"`
	} `json:"references"`
	DatabaseSpecific struct {
		Severity any `json:"severity"`
	} `json:"database_specific"`
}

type entry struct {
	Package struct {
		Ecosystem string `json:"ecosystem"`
		Name      string `json:"name"`
	} `json:"package"`
	Ranges []struct {
		Type   string               `json:"type"`
		Events []map[string]version `json:"events"`
	} `json:"ranges"`
	Versions []version `json:"versions"`
}

// version also accepts a whole number, which YAML makes of "introduced: 0".
type version string

// UnmarshalJSON implements json.Unmarshaler.
func (v *version) UnmarshalJSON(data []byte) error {
	text := string(data)
	if strings.Trim(text, "0123456789") != "" && json.Unmarshal(data, &text) != nil {
		return fmt.Errorf("the version %.50s is not a string: put it in quotes", data)
	}
	if len(text) > maxTextLength {
		return fmt.Errorf("the version %.50q is longer than %d bytes", text, maxTextLength)
	}
	*v = version(strings.TrimSpace(text))
	return nil
}

// Parse reads one record as JSON.
func Parse(data []byte) (*Record, error) {
	if len(data) > MaxSize {
		return nil, ErrTooLarge
	}
	var doc document
	if err := json.Unmarshal(data, &doc); err != nil {
		return nil, fmt.Errorf("that is not one OSV record as JSON: %w", describe(err))
	}
	if err := doc.validate(); err != nil {
		return nil, err
	}

	r := &Record{Advisory: doc.advisory(), byKey: map[string][]*affected{}, byName: map[[2]string][]*affected{}}
	for i := range doc.Affected {
		a, err := newAffected(&doc.Affected[i])
		if err != nil {
			r.unsupported = append(r.unsupported, fmt.Sprintf("A part of the record cannot be searched for: %v.", err))
			continue
		}
		for _, key := range a.name.Keys() {
			r.byKey[key] = append(r.byKey[key], a)
		}
		if len(r.byKey) > maxKeys {
			return nil, fmt.Errorf("%.100q names more than %d packages and enclosing modules: split it", doc.ID, maxKeys)
		}
		name := [2]string{a.origin.purlType, doc.Affected[i].Package.Name}
		r.byName[name] = append(r.byName[name], a)
		r.namesDistro = r.namesDistro || a.origin.isDistro()
	}
	return r, nil
}

// describe replaces the names of Go types in a decoder's error.
func describe(err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be a JSON %s", cmp.Or(mismatch.Field, "a record"), mismatch.Value)
	}
	return err
}

func (d *document) validate() error {
	events := 0
	for i := range d.Affected {
		for _, r := range d.Affected[i].Ranges {
			events += len(r.Events)
		}
	}

	switch {
	case d.ID == "" || len(d.ID) > maxTextLength:
		return fmt.Errorf("that is not an OSV record: it needs an id of 1 to %d bytes", maxTextLength)
	case d.Withdrawn != "":
		return fmt.Errorf("%.100q was withdrawn at %.50q", d.ID, d.Withdrawn)
	case len(d.Affected) == 0:
		return fmt.Errorf("%.100q lists no affected package: find the package that its text names", d.ID)
	case events > maxEvents || len(d.Affected) > maxEvents:
		return fmt.Errorf("%.100q has more than %d packages or events: split it", d.ID, maxEvents)
	}
	return nil
}

// Keys returns the keys in the package index under which the packages that Evaluate has to see are stored.
func (r *Record) Keys() []string { return slices.Sorted(maps.Keys(r.byKey)) }

// Unsupported has a sentence for each part of the record that could mean any package.
func (r *Record) Unsupported() []string { return r.unsupported }

// MayNameSource reports whether the record may name a distribution's source package.
func (r *Record) MayNameSource() bool { return r.namesDistro }
