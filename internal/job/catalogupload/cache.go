package catalogupload

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

// The routes of the Jobs' cache, which take a cache token. Each is followed by the SHA-256 of an entry's key, in hex.
// A PUT stores the entry, and a GET returns it or 404.
const (
	// ManifestsPath is for what a registry counts as a pull. These entries are small, and outlast the catalog's pod.
	ManifestsPath = "/v1/cache/manifests/"
	// BlobsPath is for images' configs, and for what the scanner keeps of their layers.
	BlobsPath = "/v1/cache/blobs/"

	// LeaseParameter makes one Job produce a missing entry while the others wait for it. That Job's GET is answered
	// with 202, and it holds the lease until it stores the entry or closes the response.
	LeaseParameter = "lease"
	// MaxLeaseWait is how long a GET waits for another Job's entry, before it is answered with 404.
	MaxLeaseWait = 2 * time.Minute
)

const (
	smallEntryTimeout = 10 * time.Second
	transferTimeout   = time.Minute
	// admissionDelay is how long a network policy may reject a new pod's connections, until it learns the pod's address.
	admissionDelay = 2 * time.Second
	// maxSmallEntrySize is the largest manifest that a registry has to accept.
	maxSmallEntrySize = 4 << 20
)

// ErrNotCached means that the cache has no such entry.
var ErrNotCached = errors.New("the cache has no such entry")

// Cache is a Job's connection to the cache. A scan does not need it, so after one failure to reach the catalog,
// it holds nothing and stores nothing. It is safe for concurrent use.
type Cache struct {
	client *Client
	down   atomic.Bool
}

// OpenCache reads the cache token and the certificate in a directory.
func OpenCache(url, dir string) (*Cache, error) {
	client, err := Open(url, dir, CacheTokenKey)
	if err != nil {
		return nil, err
	}
	client.transport.DisableKeepAlives = false
	client.transport.MaxIdleConnsPerHost = 8
	client.transport.DialContext = retryUntil(time.Now().Add(admissionDelay), client.transport.DialContext)
	return &Cache{client: client}, nil
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

func retryUntil(deadline time.Time, dial dialFunc) dialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		for {
			conn, err := dial(ctx, network, address)
			if err == nil || ctx.Err() != nil || time.Now().After(deadline) {
				return conn, err
			}
			time.Sleep(admissionDelay / 20)
		}
	}
}

func entryPath(route, key string) string {
	sum := sha256.Sum256([]byte(key))
	return route + hex.EncodeToString(sum[:])
}

// Get returns a small entry, or nil.
func (c *Cache) Get(ctx context.Context, route, key string) []byte {
	ctx, cancel := context.WithTimeout(ctx, smallEntryTimeout)
	defer cancel()
	response, err := c.send(ctx, http.MethodGet, entryPath(route, key), nil, 0)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(io.LimitReader(response.Body, maxSmallEntrySize)) // The caller verifies the digest.
	return data
}

// Put tries to store a small entry.
func (c *Cache) Put(ctx context.Context, route, key string, data []byte) {
	ctx, cancel := context.WithTimeout(ctx, smallEntryTimeout)
	defer cancel()
	if len(data) <= maxSmallEntrySize {
		_ = c.put(ctx, entryPath(route, key), bytes.NewReader(data), int64(len(data))) // The next pull tries again.
	}
}

// GetOrLease passes a blob's entry to read. If the entry is missing, the error is ErrNotCached, and other Jobs may wait
// for this one to store it. They do so until release is called, which is never nil.
func (c *Cache) GetOrLease(ctx context.Context, key string, read func(io.Reader) error) (release func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, MaxLeaseWait+transferTimeout)
	//nolint:bodyclose // release closes it.
	response, err := c.send(ctx, http.MethodGet, entryPath(BlobsPath, key)+"?"+LeaseParameter, nil, 0)
	if err != nil {
		return cancel, err
	}
	release = func() {
		_ = response.Body.Close()
		cancel()
	}
	if response.StatusCode == http.StatusAccepted {
		return release, ErrNotCached
	}
	if err = read(response.Body); errors.Is(err, context.DeadlineExceeded) {
		c.giveUp(err)
	}
	return release, err
}

// PutBlob stores a blob's entry. It is no error if the entry is too large for the cache.
func (c *Cache) PutBlob(ctx context.Context, key string, entry io.Reader, size int64) error {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	return c.put(ctx, entryPath(BlobsPath, key), entry, size)
}

func (c *Cache) put(ctx context.Context, path string, entry io.Reader, size int64) error {
	response, err := c.send(ctx, http.MethodPut, path, entry, size)
	if err == nil {
		return response.Body.Close()
	}
	if errors.Is(err, ErrNotCached) {
		return nil
	}
	return err
}

// send returns a response only if it is successful.
func (c *Cache) send(ctx context.Context, method, path string, body io.Reader, size int64) (*http.Response, error) {
	if c.down.Load() {
		return nil, ErrNotCached
	}
	response, err := c.client.send(ctx, method, path, body, size)
	if err != nil {
		if !errors.Is(ctx.Err(), context.Canceled) {
			c.giveUp(err)
		}
		return nil, ErrNotCached
	}

	if err := ErrorOf(response); err != nil {
		_ = response.Body.Close()
		if response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusRequestEntityTooLarge {
			return nil, ErrNotCached
		}
		return nil, err
	}
	return response, nil
}

func (c *Cache) giveUp(cause error) {
	if !c.down.Swap(true) {
		fmt.Println("Going on without the cache:", cause)
	}
}
