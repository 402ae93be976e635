// Package apiref resolves a RESTAction through snowplow, with a token from authn. Both are Krateo's servers.
package apiref

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
)

const (
	// timeout is for the whole chain, which holds up one of the workers.
	timeout   = 5 * time.Second
	tries     = 3
	maxAnswer = 1 << 20
)

// Client shares one login among all instances.
type Client struct {
	AuthnURL, SnowplowURL, TokenFile string

	mu      sync.Mutex
	token   string
	refresh time.Time
}

// Resolve returns the RESTAction's status. The instance's context wins over the ref's extras.
func (c *Client) Resolve(ctx context.Context, ref v1alpha1.APIRef, instance map[string]any) (json.RawMessage, error) {
	if c.AuthnURL == "" || c.SnowplowURL == "" {
		return nil, errors.New("the composer needs URL_AUTHN and URL_SNOWPLOW: set them in the chart's composer.env")
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var static map[string]json.RawMessage
	if ref.Extras != nil && json.Unmarshal(ref.Extras.Raw, &static) != nil {
		return nil, errors.New("its extras are not a JSON object")
	}
	extras := map[string]any{}
	for key, value := range static {
		extras[key] = value
	}
	maps.Copy(extras, instance)
	encoded, err := json.Marshal(extras)
	if err != nil {
		return nil, err
	}
	token, err := c.login(ctx)
	if err != nil {
		return nil, fmt.Errorf("logging in to authn: %w", err)
	}
	query := url.Values{"apiVersion": {"templates.krateo.io/v1"}, "resource": {"restactions"}, "namespace": {ref.Namespace}, "name": {ref.Name}, "extras": {string(encoded)}}
	var action struct {
		Status json.RawMessage `json:"status"`
	}
	status, err := call(ctx, http.MethodGet, strings.TrimRight(c.SnowplowURL, "/")+"/call?"+query.Encode(), token, &action)
	if status == http.StatusUnauthorized { // the next call logs in again
		c.mu.Lock()
		c.token = ""
		c.mu.Unlock()
	}
	if err == nil && action.Status == nil {
		err = errors.New("the RESTAction has no status")
	}
	if err != nil {
		return nil, fmt.Errorf("calling snowplow: %w", err)
	}
	return action.Status, nil
}

func (c *Client) login(ctx context.Context) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.token != "" && time.Now().Before(c.refresh) {
		return c.token, nil
	}
	own, err := os.ReadFile(c.TokenFile) // kubelet replaces it
	if err != nil {
		return "", err
	}
	var answer struct {
		AccessToken string `json:"accessToken"`
	}
	if _, err := call(ctx, http.MethodPost, strings.TrimRight(c.AuthnURL, "/")+"/serviceaccount/login", strings.TrimSpace(string(own)), &answer); err != nil {
		return "", err
	} else if answer.AccessToken == "" {
		return "", errors.New("its answer has no accessToken")
	}
	// Snowplow verifies it. One whose end cannot be read is used once.
	var claims jwt.RegisteredClaims
	c.token, c.refresh = answer.AccessToken, time.Time{}
	if _, _, err := jwt.NewParser().ParseUnverified(c.token, &claims); err == nil && claims.ExpiresAt != nil {
		c.refresh = claims.ExpiresAt.Add(-time.Minute)
	}
	return c.token, nil
}

// call tries again only when the server is away or failing. Its errors hold no body, which could repeat the token.
func call(ctx context.Context, method, address, token string, into any) (status int, err error) {
	for try := range tries {
		select {
		case <-time.After(time.Duration(try) * 200 * time.Millisecond):
		case <-ctx.Done():
		}
		if status, err = callOnce(ctx, method, address, token, into); ctx.Err() != nil || status != 0 && status < http.StatusInternalServerError {
			break
		}
	}
	return status, err
}

func callOnce(ctx context.Context, method, address, token string, into any) (int, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return http.StatusBadRequest, errors.New("its URL is malformed")
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, errors.New(redact.Text(err.Error(), 300))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return response.StatusCode, fmt.Errorf("it answered %s", response.Status)
	} else if json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(into) != nil {
		return response.StatusCode, errors.New("its answer is not a JSON object of up to 1 MiB")
	}
	return response.StatusCode, nil
}
