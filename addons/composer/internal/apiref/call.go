package apiref

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
)

const (
	maxAttempts     = 3
	retryStep       = 200 * time.Millisecond
	maxResponseSize = 1 << 20
)

// call decodes a JSON response into result and returns the status code, which is 0 if no response arrived.
// It retries only connection failures and server errors. Errors never include the body, which could echo the token.
func call(ctx context.Context, method, address, token string, result any) (code int, err error) {
	for attempt := range maxAttempts {
		select {
		case <-time.After(time.Duration(attempt) * retryStep):
		case <-ctx.Done():
		}

		code, err = callOnce(ctx, method, address, token, result)
		retryable := code == 0 || code >= http.StatusInternalServerError
		if !retryable || ctx.Err() != nil {
			break
		}
	}
	return code, err
}

func callOnce(ctx context.Context, method, address, token string, result any) (int, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return http.StatusBadRequest, errors.New("the server's URL is malformed")
	}
	request.Header.Set("Authorization", "Bearer "+token)

	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, errors.New(redact.Text(err.Error(), 300))
	}
	defer response.Body.Close()

	if response.StatusCode != http.StatusOK {
		return response.StatusCode, fmt.Errorf("the server returned %s", response.Status)
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxResponseSize)).Decode(result); err != nil {
		return response.StatusCode, errors.New("the response is not a JSON object of at most 1 MiB")
	}
	return response.StatusCode, nil
}
