// Package sbomfile keeps SBOMs and their scan records as zstd files in a directory of the catalog's volume.
//
// A file is named after its SBOM's checksum and its format, so the directory is enough to rebuild the database. A file
// gets its name only once it is whole and on disk. One that is later found to be damaged is renamed, and then counts
// as missing.
package sbomfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/stocktake-k8s/stocktake/internal/storage/atomicfile"
)

// ErrMissing marks a file that does not exist, or was damaged.
var ErrMissing = errors.New("it is missing from the catalog's volume, or damaged")

// Dir is safe for concurrent use.
type Dir struct {
	path string
	// Space returns the size of the volume. A test replaces it to fill the disk.
	Space func() (Space, error)

	// mu guards versions, and is held while a name is given to a file or taken from it.
	mu sync.Mutex
	// versions holds the version of each file when it was written, verified or first seen.
	versions map[Name]version
}

type version struct{ size, modified int64 }

func versionOf(info fs.FileInfo) version {
	return version{size: info.Size(), modified: info.ModTime().UnixNano()}
}

// Open creates the directory if it is missing, and removes unfinished files. No other process may be using it.
func Open(path string) (*Dir, error) {
	if err := os.MkdirAll(path, 0o770); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), atomicfile.Partial) {
			err = errors.Join(err, os.Remove(filepath.Join(path, entry.Name())))
		}
	}
	space := func() (Space, error) { return spaceOf(path) }
	return &Dir{path: path, Space: space, versions: map[Name]version{}}, err
}

func (d *Dir) pathOf(name Name) string { return filepath.Join(d.path, name.String()) }

// List returns the names of all files.
func (d *Dir) List() ([]Name, error) { return d.list("") }

// ListWithDamaged is like List, but includes the files that have been set aside as damaged.
func (d *Dir) ListWithDamaged() ([]Name, error) {
	names, err := d.list(damagedSuffix)
	return slices.Compact(names), err // The directory is sorted, so the two files of one name are neighbours.
}

// IsDeleted reports whether there is no file of that name, not even a damaged one.
func (d *Dir) IsDeleted(name Name) bool {
	_, err := os.Lstat(d.pathOf(name))
	_, damagedErr := os.Lstat(d.pathOf(name) + damagedSuffix)
	return errors.Is(err, fs.ErrNotExist) && errors.Is(damagedErr, fs.ErrNotExist)
}

func (d *Dir) list(optionalSuffix string) ([]Name, error) {
	entries, err := os.ReadDir(d.path)
	var names []Name
	for _, entry := range entries {
		if name, ok := ParseName(strings.TrimSuffix(entry.Name(), optionalSuffix)); ok {
			names = append(names, name)
		}
	}
	return names, err
}

// Find returns the name of the SBOM with a checksum. It reads the file only if that has changed since it was last seen.
func (d *Dir) Find(checksum string) (Name, error) {
	for _, format := range sbomFormats {
		name := Name{Checksum: checksum, Format: format}
		if err := d.check(name); !errors.Is(err, ErrMissing) {
			return name, err
		}
	}
	return Name{}, ErrMissing
}

func (d *Dir) check(name Name) error {
	if !name.Valid() {
		return ErrMissing
	}
	info, err := os.Stat(d.pathOf(name))
	if err != nil {
		return asMissing(err)
	}

	d.mu.Lock()
	last, seen := d.versions[name]
	if !seen {
		d.versions[name] = versionOf(info)
	}
	d.mu.Unlock()
	if !seen || last == versionOf(info) {
		return nil
	}
	return d.Verify(name)
}

// Verify reads a whole file, and fails with ErrMissing unless it is intact.
func (d *Dir) Verify(name Name) error { return d.Read(name, func(io.Reader) error { return nil }) }

// Read passes a file's content to consume. It is verified only at the end, so the caller must discard what consume
// produced if Read fails.
func (d *Dir) Read(name Name, consume func(io.Reader) error) error {
	file, err := d.OpenCompressed(name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}

	err = decode(file, name, consume)
	d.mu.Lock()
	defer d.mu.Unlock()
	if errors.Is(err, errDamaged) {
		return errors.Join(ErrMissing, d.setAside(name, info))
	}
	if err == nil {
		d.versions[name] = versionOf(info)
	}
	return err
}

// OpenCompressed opens a file as it is stored, without verifying it.
func (d *Dir) OpenCompressed(name Name) (*os.File, error) {
	if !name.Valid() {
		return nil, ErrMissing
	}
	file, err := os.Open(d.pathOf(name))
	return file, asMissing(err)
}

const damagedSuffix = ".damaged"

// setAside renames a damaged file, unless a good one has replaced it since it was opened.
func (d *Dir) setAside(name Name, damaged fs.FileInfo) error {
	path := d.pathOf(name)
	current, err := os.Stat(path)
	if err != nil || !os.SameFile(current, damaged) {
		return err
	}
	delete(d.versions, name)
	return os.Rename(path, path+damagedSuffix)
}

// Remove deletes the SBOM with a checksum, and its scan record.
func (d *Dir) Remove(checksum string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, format := range allFormats {
		name := Name{Checksum: checksum, Format: format}
		if !name.Valid() {
			continue
		}
		delete(d.versions, name)
		for _, suffix := range []string{"", damagedSuffix} {
			err := os.Remove(d.pathOf(name) + suffix)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("deleting an expired SBOM: %w", err)
			}
		}
	}
	return nil
}

func asMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return ErrMissing
	}
	return err
}
