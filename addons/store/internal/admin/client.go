// Package admin is a client for the parts of Garage's admin API, version 2, that the operator uses.
package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"
)

const (
	maxResponseBytes = 16 << 20
	// loadBalancedAttempts is how often a load-balanced client tries a GET request that gets no response.
	loadBalancedAttempts = 6
)

// httpClient follows no redirects, because a redirect could send the token to another server.
//
// It must keep its idle connections open. A stopping Garage node waits ten seconds for an open connection.
// During that time each peer writes to the node, is refused, and so learns that the node is down. Once the
// pod's IP address is gone, the peers would get no such signal.
var httpClient = &http.Client{
	Timeout:       20 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Client calls one admin API endpoint.
type Client struct {
	Endpoint string
	Token    string
	// LoadBalanced opens a new connection for each call, so that a Service spreads the calls over its nodes.
	// A GET request that reaches a node that is down is retried.
	LoadBalanced bool
}

// Error describes a failed call. The same cause always gives the same text, so a status that quotes it is stable.
type Error struct {
	Call    string
	Message string
	// Status is the HTTP status code, or zero if Garage did not respond.
	Status int
	// Code is Garage's error code.
	Code string
}

func (e *Error) Error() string { return fmt.Sprintf("Garage's %s failed: %s", e.Call, e.Message) }

// The error codes that callers handle.
const (
	NoSuchBucket        = "NoSuchBucket"
	NoSuchKey           = "NoSuchAccessKey"
	NoSuchToken         = "NoSuchAdminToken"
	BucketAlreadyExists = "BucketAlreadyExists"
	BucketNotEmpty      = "BucketNotEmpty"
	KeyAlreadyExists    = "KeyAlreadyExists"
)

// HasCode reports whether Garage responded with the given error code. A 404 from a proxy has no code.
func HasCode(err error, code string) bool {
	adminErr, ok := errors.AsType[*Error](err)
	return ok && adminErr.Code == code
}

func isNoResponse(err error) bool {
	adminErr, ok := errors.AsType[*Error](err)
	return ok && adminErr.Status == 0
}

func get[T any](ctx context.Context, c Client, call string, query url.Values) (T, error) {
	for attempt := 1; ; attempt++ {
		result, err := do[T](ctx, c, http.MethodGet, call, query, nil)
		retry := c.LoadBalanced && isNoResponse(err) && attempt < loadBalancedAttempts && ctx.Err() == nil
		if !retry {
			return result, err
		}
	}
}

func post[T any](ctx context.Context, c Client, call string, query url.Values, body any) (result T, err error) {
	data, err := json.Marshal(body)
	if err != nil {
		return result, err
	}
	return do[T](ctx, c, http.MethodPost, call, query, data)
}

// send posts a request and discards the response body.
func send(ctx context.Context, c Client, call string, query url.Values, body any) error {
	_, err := post[json.RawMessage](ctx, c, call, query, body)
	return err
}

func do[T any](ctx context.Context, c Client, method, call string, query url.Values, body []byte) (T, error) {
	var result T
	target := c.Endpoint + "/v2/" + call + "?" + query.Encode()
	request, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
	if err != nil {
		return result, err
	}
	request.Close = c.LoadBalanced
	request.Header.Set("Authorization", "Bearer "+c.Token)

	response, err := httpClient.Do(request)
	if err != nil {
		return result, c.networkError(call, err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes))
	if err != nil {
		return result, c.networkError(call, err)
	}

	if response.StatusCode != http.StatusOK {
		return result, c.responseError(call, response.StatusCode, data)
	}
	if err := json.Unmarshal(data, &result); err != nil {
		return result, c.responseError(call, response.StatusCode, data)
	}
	return result, nil
}

// responseError quotes the response body only if it came from Garage, whose errors always name a region.
// Otherwise a spec could copy any other server's responses into a status.
func (c Client) responseError(call string, statusCode int, body []byte) error {
	var parsed struct{ Code, Message, Region string }
	if err := json.Unmarshal(body, &parsed); err != nil || parsed.Region == "" {
		message := fmt.Sprintf("%s answered %d, and the response is not from Garage 2", c.Endpoint, statusCode)
		return &Error{Call: call, Message: message}
	}
	return &Error{Call: call, Status: statusCode, Code: parsed.Code, Message: parsed.Message}
}

func (c Client) networkError(call string, err error) error {
	return &Error{Call: call, Message: fmt.Sprintf("%s does not answer: %v", c.Endpoint, stableCause(err))}
}

// stableCause strips the local port from a network error. The port differs on each attempt, and would
// cause a status update every time.
func stableCause(err error) error {
	if dnsErr, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Errorf("%s cannot be resolved", dnsErr.Name)
	}
	if opErr, ok := errors.AsType[*net.OpError](err); ok {
		return opErr.Err
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}

func byID(id string) url.Values { return url.Values{"id": {id}} }
