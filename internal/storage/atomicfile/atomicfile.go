// Package atomicfile writes files atomically, by renaming a temporary file.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Partial is the name prefix of the temporary files. One stays behind if its writer is killed.
const Partial = ".partial-"

// WriteIn replaces the named file below root with what fill writes, and syncs it to disk.
func WriteIn(root *os.Root, name string, fill func(io.Writer) error) error {
	return writeIn(root, name, 0o644, fill, (*os.Root).Rename)
}

// CreateIn is like WriteIn, but fails with fs.ErrExist if the file exists.
func CreateIn(root *os.Root, name string, fill func(io.Writer) error) error {
	return writeIn(root, name, 0o644, fill, renameExclusively)
}

// renameExclusively is atomic on a file system with hard links. On others, it looks before it renames.
func renameExclusively(root *os.Root, from, to string) error {
	linkErr := root.Link(from, to)
	if linkErr == nil {
		return root.Remove(from)
	}
	if _, err := root.Lstat(to); err == nil {
		return &fs.PathError{Op: "create", Path: to, Err: fs.ErrExist}
	}
	return root.Rename(from, to)
}

type renameFunc func(root *os.Root, from, to string) error

func writeIn(root *os.Root, name string, mode os.FileMode, fill func(io.Writer) error, rename renameFunc) error {
	dir := filepath.Dir(name)
	temporary := filepath.Join(dir, Partial+rand.Text())
	file, err := root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}

	err = errors.Join(fill(file), file.Sync(), file.Close())
	if err == nil {
		err = rename(root, temporary, name)
	}
	if err != nil {
		return errors.Join(err, root.Remove(temporary))
	}

	// Some network file systems cannot sync a directory. The rename has succeeded, so errors are ignored.
	if parent, err := root.Open(dir); err == nil {
		_ = parent.Sync()
		_ = parent.Close()
	}
	return nil
}

// Write replaces the file at path with what fill writes. The directory must exist.
func Write(path string, fill func(io.Writer) error) error { return write(path, 0o644, fill) }

// WritePrivate is like Write, but only the owner can read the file, even while it is being written.
func WritePrivate(path string, fill func(io.Writer) error) error { return write(path, 0o600, fill) }

func write(path string, mode os.FileMode, fill func(io.Writer) error) error {
	root, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(writeIn(root, filepath.Base(path), mode, fill, (*os.Root).Rename), root.Close())
}
