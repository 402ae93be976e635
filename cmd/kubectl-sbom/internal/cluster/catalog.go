package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"k8s.io/client-go/rest"

	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// Catalog is a client for the catalog's HTTP API, whose types are in pkg/catalogapi.
type Catalog struct {
	URL       *url.URL
	Transport http.RoundTripper
}

// Catalog returns a client for the URL in --catalog. Without that flag, the client uses a port-forward.
func (c *Cluster) Catalog(ctx context.Context) (*Catalog, error) {
	if c.flags.catalogURL != "" {
		return c.exposedCatalog()
	}

	installation, err := c.Installation(ctx)
	if err != nil {
		return nil, err
	}
	if installation.Deployment("catalog") == nil {
		return nil, errors.New("the catalog is not installed: set the chart's catalog.enabled to true")
	}

	transport := &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return c.dial(ctx, "catalog", catalogapi.DefaultPort)
		},
		IdleConnTimeout: time.Minute,
	}
	return &Catalog{URL: &url.URL{Scheme: "http", Host: "localhost"}, Transport: transport}, nil
}

func (c *Cluster) exposedCatalog() (*Catalog, error) {
	address, err := url.Parse(strings.TrimRight(c.flags.catalogURL, "/"))
	valid := err == nil && address.Host != "" && (address.Scheme == "http" || address.Scheme == "https")
	if !valid {
		return nil, fmt.Errorf("--catalog is %q: give a URL, such as https://sboms.example", c.flags.catalogURL)
	}
	if c.config.Impersonate.UserName != "" {
		return nil, errors.New("an exposed catalog authenticates by token only, and would ignore --as: use --token")
	}

	transport, err := rest.HTTPWrappersForConfig(c.config, http.DefaultTransport)
	return &Catalog{URL: address, Transport: transport}, err
}

// Get requests a path below /api/v1/ and returns the response body.
func (c *Catalog) Get(ctx context.Context, path string) ([]byte, error) {
	body, err := c.Stream(ctx, http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	return output.ReadAll(body, output.MaxSize)
}

// Stream sends a request to a path below /api/v1/. The caller must close the response body that it returns.
func (c *Catalog) Stream(ctx context.Context, method, path string, content io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.URL.String()+"/api/v1/"+path, content)
	if err != nil {
		return nil, err
	}

	// An http.Client would follow redirects, and the transport would send the token to the new host.
	response, err := c.Transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("reaching the catalog: %w", err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}

	body, err := output.ReadAll(response.Body, output.MaxSize)
	if err != nil {
		return nil, err
	}
	return nil, responseError(response, body)
}

func responseError(response *http.Response, body []byte) error {
	// The default message remains if the body is not the catalog's JSON, as when it comes from a proxy.
	decoded := catalogapi.ErrorResponse{Error: "the catalog answered " + response.Status}
	_ = json.Unmarshal(body, &decoded)

	if isFromOlderCatalog(response.StatusCode, decoded.Error) {
		return fmt.Errorf("the catalog is too old for this request: upgrade the chart to this plugin's release (%s)",
			decoded.Error)
	}
	if response.StatusCode == http.StatusUnauthorized {
		decoded.Error += "; if your kubeconfig has none, pass --token"
	}
	return &statusError{code: response.StatusCode, message: decoded.Error}
}

// isFromOlderCatalog reports whether a catalog lacks the route, the method or a parameter of the plugin's request.
// Released catalogs say so only in these words.
func isFromOlderCatalog(status int, message string) bool {
	switch status {
	case http.StatusNotFound:
		return message == "the API has no such route"
	case http.StatusBadRequest:
		return strings.HasPrefix(message, "there is no parameter ")
	}
	return status == http.StatusMethodNotAllowed
}

// statusError is a response whose status is not 200.
type statusError struct {
	code    int
	message string
}

func (e *statusError) Error() string { return e.message }

// IsNotFound reports whether the catalog answered that it does not know what was asked for.
func IsNotFound(err error) bool {
	status, ok := errors.AsType[*statusError](err)
	return ok && status.code == http.StatusNotFound
}

// QueryCatalog requests a path below /api/v1/ from the cluster's catalog, and decodes the JSON response.
func QueryCatalog[T any](ctx context.Context, c *Cluster, path string) (T, error) {
	return callCatalog[T](ctx, c, http.MethodGet, path, nil)
}

// PostCatalog is like QueryCatalog, and sends content as the request's body.
func PostCatalog[T any](ctx context.Context, c *Cluster, path string, content []byte) (T, error) {
	return callCatalog[T](ctx, c, http.MethodPost, path, bytes.NewReader(content))
}

func callCatalog[T any](ctx context.Context, c *Cluster, method, path string, content io.Reader) (T, error) {
	var result T
	catalog, err := c.Catalog(ctx)
	if err != nil {
		return result, err
	}
	stream, err := catalog.Stream(ctx, method, path, content)
	if err != nil {
		return result, err
	}
	body, err := output.ReadAll(stream, output.MaxSize)
	if err != nil {
		return result, fmt.Errorf("reading the catalog's answer: %w", err)
	}
	// This library decodes a large answer several times as fast as encoding/json does.
	err = json.Unmarshal(body, &result)
	return result, err
}
