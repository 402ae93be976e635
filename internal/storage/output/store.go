package output

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// MaxSize keeps an SBOM, which is read whole, within a Job's memory.
const MaxSize = 256 << 20

// S3Keys are the keys of an S3 Secret that are read.
var S3Keys = []string{
	"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL",
	"access-key-id", "secret-access-key", "session-token", "endpoint",
}

// ErrRefused marks an answer that a store which allows no overwrite gives for a name that exists.
// Other causes give the same answers, so only reading the name tells them apart.
var ErrRefused = errors.New("the store refused it")

// Object is an SBOM under one name.
type Object struct {
	Name string
	// File is what a client saves it as, in a store whose names are not those of files.
	File string
	Data []byte
}

// Store holds SBOMs. It has no way to delete one.
type Store interface {
	// Put is atomic: a reader sees the earlier content or all of the new.
	Put(ctx context.Context, object Object) error
	// Open fails with fs.ErrNotExist only if the store says that it has no such SBOM.
	Open(ctx context.Context, name string) (io.ReadCloser, error)
	// Version changes when the SBOM does, and costs less than reading it. It fails as Open does.
	Version(ctx context.Context, name string) (string, error)
}

// Get reads an SBOM of up to MaxSize bytes.
func Get(ctx context.Context, store Store, name string) ([]byte, error) {
	body, err := store.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	return ReadAll(body, MaxSize)
}

// ErrTooLarge marks an SBOM that was not read because of its size.
var ErrTooLarge = errors.New("it is too large")

// TooLarge returns ErrTooLarge, with the limit.
func TooLarge(limit int64) error { return fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, limit) }

// ReadAll reads an SBOM of up to limit bytes, and closes it.
func ReadAll(body io.ReadCloser, limit int64) ([]byte, error) {
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, limit+1))
	if int64(len(data)) > limit {
		return nil, TooLarge(limit)
	}
	return data, err
}
