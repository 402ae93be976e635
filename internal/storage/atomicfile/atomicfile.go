// Package atomicfile writes files that appear whole or not at all.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// Partial starts the name of a file that is still being written, or whose writer was killed.
const Partial = ".partial-"

// WriteIn replaces the file name below root with what fill writes, and syncs it to disk.
func WriteIn(root *os.Root, name string, fill func(io.Writer) error) error {
	return writeIn(root, name, 0o644, fill)
}

func writeIn(root *os.Root, name string, mode os.FileMode, fill func(io.Writer) error) error {
	dir := filepath.Dir(name)
	temporary := filepath.Join(dir, Partial+rand.Text())
	file, err := root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if err = errors.Join(fill(file), file.Sync(), file.Close()); err == nil {
		err = root.Rename(temporary, name)
	}
	if err != nil {
		return errors.Join(err, root.Remove(temporary))
	}
	// Some network file systems cannot sync a directory; the rename has happened all the same.
	if parent, err := root.Open(dir); err == nil {
		_ = parent.Sync()
		_ = parent.Close()
	}
	return nil
}

// Write is WriteIn for a path whose directory exists.
func Write(path string, fill func(io.Writer) error) error { return write(path, 0o644, fill) }

// WritePrivate is Write for a file that only its owner may ever read.
func WritePrivate(path string, fill func(io.Writer) error) error { return write(path, 0o600, fill) }

func write(path string, mode os.FileMode, fill func(io.Writer) error) error {
	root, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(writeIn(root, filepath.Base(path), mode, fill), root.Close())
}
