package catalogupload

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// The catalog's routes. A failure's body is a sentence in plain text.
const (
	// ReadyPath answers a GET, which needs no token, with 200 if the catalog can store an SBOM now.
	ReadyPath = "/v1/ready"
	// SBOMsPath is followed by a checksum. A PUT stores that SBOM, and a HEAD asks whether it is stored.
	SBOMsPath = "/v1/sboms/"
	// RecordSuffix follows the path of an SBOM. A PUT there stores the built-in scanner's record of the same scan.
	RecordSuffix = "/record"
)

const (
	connectTimeout = 5 * time.Second
	maxMessageSize = 600
	// idleTimeout is shorter than the catalog's, so that no request is sent on a connection that it is closing.
	idleTimeout = 30 * time.Second
)

// ErrUnavailable marks a failure that is not the Job's fault: the catalog is down, or its disk is full.
var ErrUnavailable = errors.New("the catalog is unavailable")

// RefusedError is a response that rejects the request itself.
type RefusedError struct {
	Status  int
	Message string
}

func (e *RefusedError) Error() string { return "the catalog refused it: " + e.Message }

// ValidateURL checks the value of a service's --catalog-url.
func ValidateURL(text string) error {
	if parsed, err := url.Parse(text); err != nil || parsed.Scheme != "https" || parsed.Host == "" {
		return fmt.Errorf("--catalog-url is %q: write one such as https://catalog.example:8444", text)
	}
	return nil
}

// Client talks to the catalog. It never uses a proxy. Each error wraps ErrUnavailable, or is a *RefusedError.
type Client struct {
	url, token string
	transport  *http.Transport
}

// NewClient returns a client that trusts only the given PEM certificate. Ready needs no token.
func NewClient(url string, certificate []byte, token string) (*Client, error) {
	transport, err := NewTransport(certificate)
	if err != nil {
		return nil, err
	}
	transport.DisableKeepAlives = true
	return &Client{url: url, token: token, transport: transport}, nil
}

// Open returns a client with the certificate and the named token in a directory, where a Job's Secret is mounted.
func Open(url, dir, tokenKey string) (*Client, error) {
	token, tokenErr := os.ReadFile(filepath.Join(dir, tokenKey))
	certificate, certificateErr := os.ReadFile(filepath.Join(dir, CertificateKey))
	if err := errors.Join(tokenErr, certificateErr); err != nil {
		return nil, err
	}
	return NewClient(url, certificate, strings.TrimSpace(string(token)))
}

// NewTransport returns a transport that trusts only the given PEM certificate, and uses no proxy.
func NewTransport(certificate []byte) (*http.Transport, error) {
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(certificate) {
		return nil, errors.New("the catalog's certificate is not PEM")
	}
	return &http.Transport{
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout: 2 * connectTimeout,
		TLSClientConfig:     &tls.Config{RootCAs: roots, ServerName: ServerName, MinVersion: tls.VersionTLS13},
		IdleConnTimeout:     idleTimeout,
	}, nil
}

// Ready returns nil if the catalog can store an SBOM now.
func (c *Client) Ready(ctx context.Context) error { return c.do(ctx, http.MethodGet, ReadyPath, nil) }

// Has reports whether the catalog stores the SBOM. The checksum must be the grant's Previous.
func (c *Client) Has(ctx context.Context, checksum string) (bool, error) {
	err := c.do(ctx, http.MethodHead, SBOMsPath+checksum, nil)
	if refused, ok := errors.AsType[*RefusedError](err); ok && refused.Status == http.StatusNotFound {
		return false, nil
	}
	return err == nil, err
}

// Put stores an SBOM. It returns once the SBOM is on disk.
func (c *Client) Put(ctx context.Context, checksum string, sbom []byte) error {
	return c.do(ctx, http.MethodPut, SBOMsPath+checksum, bytes.NewReader(sbom))
}

// PutRecord stores the scan record of an SBOM that this Job has stored, or of the grant's Previous.
func (c *Client) PutRecord(ctx context.Context, checksum string, record io.Reader) error {
	return c.do(ctx, http.MethodPut, SBOMsPath+checksum+RecordSuffix, record)
}

func (c *Client) do(ctx context.Context, method, path string, body io.Reader) error {
	response, err := c.send(ctx, method, path, body, 0)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return ErrorOf(response)
}

// send takes a size of zero if the body's size is unknown, or if package http can tell it.
func (c *Client) send(ctx context.Context, method, path string, body io.Reader, size int64) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, body)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	request.ContentLength = max(request.ContentLength, size)
	request.Header.Set("Authorization", "Bearer "+c.token)
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return response, nil
}

// ErrorOf returns nil for a successful response. Otherwise it reads the body, and returns an error that wraps
// ErrUnavailable or is a *RefusedError.
func ErrorOf(response *http.Response) error {
	if response.StatusCode < http.StatusMultipleChoices {
		return nil
	}

	text, _ := io.ReadAll(io.LimitReader(response.Body, maxMessageSize)) // The status is enough without it.
	message := strings.TrimSpace(string(text))
	if message == "" {
		message = response.Status
	}
	if response.StatusCode >= http.StatusInternalServerError {
		return fmt.Errorf("%w: %s", ErrUnavailable, message)
	}
	return &RefusedError{Status: response.StatusCode, Message: message}
}
