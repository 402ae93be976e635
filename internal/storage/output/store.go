package output

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// MaxSize is the size limit of an SBOM in bytes. A Job reads the whole SBOM into memory.
const MaxSize = 256 << 20

// S3Keys lists the keys that Stocktake reads from the Secret of an S3 output.
var S3Keys = []string{
	"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL",
	"access-key-id", "secret-access-key", "session-token", "endpoint",
}

// ErrRefused marks a failed write that may mean that the name exists and must not be overwritten.
// Other failures have the same HTTP status codes, so the caller must read the name to find out.
var ErrRefused = errors.New("the store refused it")

// Object is an SBOM under one name.
type Object struct {
	Name string
	// File is the file name for a download. It is used by stores whose names are not file names, such as OCI tags.
	File string
	Data []byte
	// Ref is the image ref that a ref path belongs to. It is empty for other names.
	Ref string
	// Exclusive asks the store to fail with ErrRefused if the name exists. A registry cannot do that, and some S3
	// servers ignore it, so the caller must also have found the name missing.
	Exclusive bool
}

// Store reads and writes the SBOMs of one destination. Stocktake never deletes an SBOM.
type Store interface {
	// Put is atomic: a reader sees either the old content or all of the new content.
	Put(ctx context.Context, object Object) error
	// Open fails with fs.ErrNotExist only if the store says that it has no such SBOM. It fails with
	// fs.ErrPermission if the credentials may be valid, but do not allow reading.
	Open(ctx context.Context, name string) (io.ReadCloser, error)
	// Version returns a value that changes whenever the SBOM does. It is cheaper than Open, and has the same errors.
	Version(ctx context.Context, name string) (string, error)
	// Ref returns the Object.Ref that was stored with a name, or "" if there was none. It has the errors of Open.
	Ref(ctx context.Context, name string) (string, error)
}

// WriteProber is a Store whose reads can fail with ErrUnauthorized.
type WriteProber interface {
	// ProbeWrite fails unless the credentials may write. It adds no name to the store.
	ProbeWrite(ctx context.Context) error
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

// TooLarge returns an error that wraps ErrTooLarge and names the limit.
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
