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
func (s Store) Put(_ context.Context, object output.Object) error {
	err := s.write(object.Name, object.Data)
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

func (s Store) write(name string, data []byte) error {
	root, err := os.OpenRoot(string(s))
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(path.Dir(name), 0o775); err != nil {
		return err
	}
	return atomicfile.WriteIn(root, name, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}
