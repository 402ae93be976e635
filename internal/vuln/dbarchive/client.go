package dbarchive

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	// MaxWait is the longest that the catalog waits for its state to change.
	MaxWait = 25 * time.Second
	// MaxMessageSize bounds a State, an Answer and the text of a failure.
	MaxMessageSize = 8 << 10

	messageTimeout  = MaxWait + 20*time.Second
	transferTimeout = 5 * time.Minute
)

// Client is the matcher's side of the protocol.
type Client struct {
	http *http.Client
	url  string
}

// NewClient returns a client for the catalog at a base URL. The HTTP client adds the matcher's credential.
func NewClient(client *http.Client, baseURL string) *Client {
	return &Client{http: client, url: strings.TrimRight(baseURL, "/")}
}

// State returns what the catalog has now.
func (c *Client) State(ctx context.Context) (State, error) {
	var state State
	err := c.get(ctx, StatePath, messageTimeout, func(body io.Reader) error {
		return json.NewDecoder(io.LimitReader(body, MaxMessageSize)).Decode(&state)
	})
	return state, err
}

// Wait returns when the catalog's state differs from the given one, or after MaxWait.
func (c *Client) Wait(ctx context.Context, seen State) error {
	return c.get(ctx, StatePath+"?unless="+url.QueryEscape(seen.Tag()), messageTimeout, discard)
}

// ReadSaved passes the saved archive to consume, which must verify it.
func (c *Client) ReadSaved(ctx context.Context, checksum string, consume func(io.Reader) error) error {
	return c.get(ctx, ArchivesPath+url.PathEscape(checksum), transferTimeout, consume)
}

// ReadImport passes an import's file to consume, which must verify it.
func (c *Client) ReadImport(ctx context.Context, id string, consume func(io.Reader) error) error {
	return c.get(ctx, ImportsPath+url.PathEscape(id), transferTimeout, consume)
}

// Save replaces the saved archive. It returns once that is on the catalog's disk.
func (c *Client) Save(ctx context.Context, archive Archive, content *io.SectionReader) error {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	address := c.url + ArchivesPath + url.PathEscape(archive.Checksum) + "?source=" + url.QueryEscape(archive.Source)
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, address, content)
	if err != nil {
		return err
	}
	request.ContentLength = content.Size()
	return c.do(request, discard)
}

// Answer ends an import. It is no error if the import has ended already.
func (c *Client) Answer(ctx context.Context, id string, answer Answer) error {
	ctx, cancel := context.WithTimeout(ctx, messageTimeout)
	defer cancel()
	body, err := json.Marshal(answer)
	if err != nil {
		return err
	}
	address := c.url + ImportsPath + url.PathEscape(id)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	return c.do(request, discard)
}

func (c *Client) get(ctx context.Context, path string, timeout time.Duration, consume func(io.Reader) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.url+path, nil)
	if err != nil {
		return err
	}
	return c.do(request, consume)
}

func (c *Client) do(request *http.Request, consume func(io.Reader) error) error {
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusMultipleChoices {
		return consume(response.Body)
	}
	text, _ := io.ReadAll(io.LimitReader(response.Body, MaxMessageSize)) // The status is enough without it.
	return fmt.Errorf("the catalog answered: %s", cmp.Or(strings.TrimSpace(string(text)), response.Status))
}

func discard(body io.Reader) error {
	_, err := io.Copy(io.Discard, body)
	return err
}
