// Package apiref resolves a definition's apiRef. It gets a token from Krateo's authn server,
// and uses the token to run the RESTAction on Krateo's snowplow server.
package apiref

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
)

const (
	// resolveTimeout covers the login, the call and their retries. It is short because they block a reconcile worker.
	resolveTimeout = 5 * time.Second
	// refreshMargin is how long before its expiry an access token is replaced.
	refreshMargin = time.Minute
)

// Client calls RESTActions. All instances share one access token.
type Client struct {
	AuthnURL    string
	SnowplowURL string
	// TokenFile holds the ServiceAccount token that authn exchanges for an access token.
	TokenFile string

	mu        sync.Mutex
	token     string
	refreshAt time.Time
}

// Resolve returns the status of the RESTAction. The instance's values override extras that have the same key.
func (c *Client) Resolve(ctx context.Context, ref v1alpha1.APIRef, instance map[string]any) (json.RawMessage, error) {
	if c.AuthnURL == "" || c.SnowplowURL == "" {
		return nil, errors.New("the composer needs URL_AUTHN and URL_SNOWPLOW: set them in the chart's composer.env")
	}
	ctx, cancel := context.WithTimeout(ctx, resolveTimeout)
	defer cancel()

	extras, err := encodeExtras(ref, instance)
	if err != nil {
		return nil, err
	}
	token, err := c.accessToken(ctx)
	if err != nil {
		return nil, fmt.Errorf("logging in to authn: %w", err)
	}
	status, err := c.callRESTAction(ctx, ref, extras, token)
	if err != nil {
		return nil, fmt.Errorf("calling snowplow: %w", err)
	}
	return status, nil
}

func encodeExtras(ref v1alpha1.APIRef, instance map[string]any) (string, error) {
	var static map[string]json.RawMessage
	if ref.Extras != nil {
		if err := json.Unmarshal(ref.Extras.Raw, &static); err != nil {
			return "", errors.New("the extras are not a JSON object")
		}
	}

	extras := map[string]any{}
	for key, value := range static {
		extras[key] = value
	}
	maps.Copy(extras, instance)

	encoded, err := json.Marshal(extras)
	return string(encoded), err
}

func (c *Client) callRESTAction(
	ctx context.Context, ref v1alpha1.APIRef, extras, token string,
) (json.RawMessage, error) {
	query := url.Values{
		"apiVersion": {"templates.krateo.io/v1"},
		"resource":   {"restactions"},
		"namespace":  {ref.Namespace},
		"name":       {ref.Name},
		"extras":     {extras},
	}
	address := strings.TrimRight(c.SnowplowURL, "/") + "/call?" + query.Encode()

	var action struct {
		Status json.RawMessage `json:"status"`
	}
	code, err := call(ctx, http.MethodGet, address, token, &action)
	if code == http.StatusUnauthorized {
		c.forgetToken()
	}
	if err != nil {
		return nil, err
	}
	if action.Status == nil {
		return nil, errors.New("the RESTAction has no status")
	}
	return action.Status, nil
}

func (c *Client) forgetToken() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.token = ""
}

// accessToken returns the cached token, or logs in to authn if there is none or it is about to expire.
func (c *Client) accessToken(ctx context.Context) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.token != "" && time.Now().Before(c.refreshAt) {
		return c.token, nil
	}

	// The kubelet rotates this file, so it is read for every login.
	accountToken, err := os.ReadFile(c.TokenFile)
	if err != nil {
		return "", err
	}

	var response struct {
		AccessToken string `json:"accessToken"`
	}
	address := strings.TrimRight(c.AuthnURL, "/") + "/serviceaccount/login"
	if _, err := call(ctx, http.MethodPost, address, strings.TrimSpace(string(accountToken)), &response); err != nil {
		return "", err
	}
	if response.AccessToken == "" {
		return "", errors.New("the response has no accessToken")
	}

	c.token = response.AccessToken
	c.refreshAt = refreshTime(c.token)
	return c.token, nil
}

// refreshTime returns the zero time for a token with no readable expiry, so that such a token is used only once.
// It does not verify the signature, because snowplow does.
func refreshTime(token string) time.Time {
	var claims jwt.RegisteredClaims
	if _, _, err := jwt.NewParser().ParseUnverified(token, &claims); err != nil || claims.ExpiresAt == nil {
		return time.Time{}
	}
	return claims.ExpiresAt.Add(-refreshMargin)
}
