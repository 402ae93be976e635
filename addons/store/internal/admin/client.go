// Package admin is a client of the part of Garage's admin API, version 2, that the operator uses.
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

const maxAnswer, roamingTries = 16 << 20, 6

// web follows no redirect, which could take the token elsewhere.
//
// It has to keep its idle connections. For one of those a stopping Garage waits ten seconds, in which each
// peer writes to it, is refused, and so learns that it has gone. Once the pod's address is gone, none would.
var web = &http.Client{
	Timeout:       20 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Client calls one endpoint.
type Client struct {
	Endpoint, Token string
	// Roam gives each call a connection of its own, so that a Service passes the calls to all its nodes.
	// A question that reaches one that is down is asked again.
	Roam bool
}

// Error is a call that failed. Its text is the same each time that the cause is.
type Error struct {
	Call, Message string
	// Status is zero if Garage gave no answer.
	Status int
	// Code is Garage's name for the cause.
	Code string
}

func (e *Error) Error() string { return fmt.Sprintf("Garage's %s failed: %s", e.Call, e.Message) }

// The codes that callers act on.
const (
	NoSuchBucket        = "NoSuchBucket"
	NoSuchKey           = "NoSuchAccessKey"
	BucketAlreadyExists = "BucketAlreadyExists"
	BucketNotEmpty      = "BucketNotEmpty"
	KeyAlreadyExists    = "KeyAlreadyExists"
)

// Is reports whether Garage answered with a code. A bare 404, as from a proxy, has none.
func Is(err error, code string) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Code == code
}

func get[T any](ctx context.Context, c Client, name string, query url.Values) (T, error) {
	for try := 1; ; try++ {
		answer, err := call[T](ctx, c, http.MethodGet, name, query, nil)
		if failure, ok := errors.AsType[*Error](err); !c.Roam || !ok || failure.Status != 0 || try == roamingTries || ctx.Err() != nil {
			return answer, err
		}
	}
}

func post[T any](ctx context.Context, c Client, name string, query url.Values, body any) (answer T, err error) {
	data, err := json.Marshal(body)
	if err != nil {
		return answer, err
	}
	return call[T](ctx, c, http.MethodPost, name, query, data)
}

// send is post for a call whose answer is not needed.
func send(ctx context.Context, c Client, name string, query url.Values, body any) error {
	_, err := post[json.RawMessage](ctx, c, name, query, body)
	return err
}

func call[T any](ctx context.Context, c Client, method, name string, query url.Values, body []byte) (answer T, err error) {
	request, err := http.NewRequestWithContext(ctx, method, c.Endpoint+"/v2/"+name+"?"+query.Encode(), bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	request.Close = c.Roam
	request.Header.Set("Authorization", "Bearer "+c.Token)
	response, err := web.Do(request)
	if err != nil {
		return answer, c.unreachable(name, err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil {
		return answer, c.unreachable(name, err)
	}
	if response.StatusCode == http.StatusOK && json.Unmarshal(data, &answer) == nil {
		return answer, nil
	}
	var refusal struct{ Code, Message, Region string }
	if json.Unmarshal(data, &refusal) != nil || refusal.Region == "" { // what another server says is not passed on
		return answer, &Error{Call: name, Message: fmt.Sprintf("%s answered %d, and not as Garage 2 does", c.Endpoint, response.StatusCode)}
	}
	return answer, &Error{Call: name, Status: response.StatusCode, Code: refusal.Code, Message: refusal.Message}
}

// unreachable leaves out the local port, which would make each failure a new status.
func (c Client) unreachable(name string, err error) error {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		err = fmt.Errorf("%s cannot be resolved", lookup.Name)
	} else if network, ok := errors.AsType[*net.OpError](err); ok {
		err = network.Err
	} else if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	return &Error{Call: name, Message: fmt.Sprintf("%s does not answer: %v", c.Endpoint, err)}
}

func byID(id string) url.Values { return url.Values{"id": {id}} }
