// Package pvc implements output.Store with files on a mounted PVC. Package storefactory constructs it.
package pvc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/storage/atomicfile"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Store is the directory where the volume is mounted. Neither a name nor a symlink can escape that directory.
type Store string

// Put implements output.Store.
func (s Store) Put(ctx context.Context, object output.Object) error {
	err := s.write(ctx, object)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return report.Permanent(stocktake.ReasonUploadFailed,
			"%v; make the volume writable by user %d or group %d", err, os.Getuid(), os.Getgid())
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT),
		errors.Is(err, syscall.EROFS), errors.Is(err, syscall.ENOTDIR):
		return report.Permanent(stocktake.ReasonUploadFailed, "%v", err)
	}
	return err
}

// Open implements output.Store.
func (s Store) Open(_ context.Context, name string) (io.ReadCloser, error) {
	return os.OpenInRoot(string(s), name)
}

// Version implements output.Store.
func (s Store) Version(_ context.Context, name string) (string, error) {
	file, err := os.OpenInRoot(string(s), name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano()), nil
}

// Ref implements output.Store. The record outlasts its SBOM, so a name stays with its ref until both are deleted.
func (s Store) Ref(ctx context.Context, name string) (string, error) {
	ref, err := output.Get(ctx, s, refFile(name))
	if errors.Is(err, fs.ErrNotExist) {
		_, err = s.Version(ctx, name)
	}
	return string(ref), err
}

// refFile returns the name of the hidden file that holds Object.Ref.
func refFile(name string) string { return path.Join(path.Dir(name), "."+path.Base(name)+".ref") }

func (s Store) write(ctx context.Context, object output.Object) error {
	root, err := os.OpenRoot(string(s))
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(path.Dir(object.Name), 0o775); err != nil {
		return err
	}
	if object.Ref != "" {
		if err := s.recordRef(ctx, root, object); err != nil {
			return err
		}
	}
	if object.Exclusive {
		return create(root, object.Name, object.Data)
	}
	return atomicfile.WriteIn(root, object.Name, fillWith(object.Data))
}

// recordRef comes before the SBOM is written, so only one of two Jobs with colliding refs gets that far.
func (s Store) recordRef(ctx context.Context, root *os.Root, object output.Object) error {
	err := create(root, refFile(object.Name), []byte(object.Ref))
	if !errors.Is(err, output.ErrRefused) {
		return err
	}
	recorded, readErr := s.Ref(ctx, object.Name)
	if readErr != nil || recorded == object.Ref {
		return readErr
	}
	return err
}

func create(root *os.Root, name string, data []byte) error {
	err := atomicfile.CreateIn(root, name, fillWith(data))
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%w: %w", output.ErrRefused, err)
	}
	return err
}

func fillWith(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}
