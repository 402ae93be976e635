package grypedb

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/anchore/grype/grype/db/provider"
)

// itemsPerFile saves a large database from needing a file for each record.
const itemsPerFile = 500

// The NVD is built first, because others take missing severities from it. An end of life needs its release to exist.
var providerOrder = map[string]int{"nvd": -1, "eol": 1}

// feed is the input of one provider.
type feed struct {
	writer *provider.WorkspaceWriter
	files  []provider.File
	// pending holds the items that are not in a file yet. They all have the schema.
	pending []any
	schema  string
}

func writeWorkspace(dir string, captured time.Time, records iter.Seq[Record]) (provider.States, error) {
	feeds := map[string]*feed{}
	for record := range records {
		in := record.input()
		if feeds[in.provider] == nil {
			feeds[in.provider] = &feed{writer: provider.NewWorkspaceWriter(dir, in.provider)}
		}
		if err := feeds[in.provider].add(in); err != nil {
			return nil, err
		}
	}

	var states provider.States
	inOrder := func(a, b string) int { return cmp.Or(providerOrder[a]-providerOrder[b], cmp.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(feeds), inOrder) {
		state, err := feeds[name].finish(name, captured)
		if err != nil {
			return nil, err
		}
		states = append(states, *state)
	}
	return states, nil
}

func (f *feed) add(in input) error {
	if in.schema != f.schema || len(f.pending) == itemsPerFile {
		if err := f.flush(); err != nil {
			return err
		}
	}
	f.schema, f.pending = in.schema, append(f.pending, in.item)
	return nil
}

func (f *feed) flush() error {
	if len(f.pending) == 0 {
		return nil
	}
	name := fmt.Sprintf("%08d.json", len(f.files))
	content, err := json.Marshal(object{"schema": f.schema, "identifier": name, "item": f.pending})
	if err != nil {
		return err
	}
	file, err := f.writer.WriteResult(name, content)
	if err != nil {
		return err
	}
	f.files, f.pending = append(f.files, *file), nil
	return nil
}

func (f *feed) finish(name string, captured time.Time) (*provider.State, error) {
	if err := f.flush(); err != nil {
		return nil, err
	}
	if err := f.writer.WriteListing(f.files); err != nil {
		return nil, err
	}
	err := f.writer.WriteState(provider.State{
		Provider: name, Version: 1, Processor: "grypedb", Timestamp: captured, Store: "flat-file",
		Listing: &provider.File{Path: "results/" + filepath.Base(f.writer.ListingPath())},
	})
	if err != nil {
		return nil, err
	}
	return provider.ReadState(filepath.Join(f.writer.Path(), "metadata.json"))
}
