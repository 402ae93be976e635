package matchapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/job/catalogupload"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
)

const (
	// pollTimeout bounds the small requests, so that a connection to a node that has gone is soon given up.
	pollTimeout     = MaxWait + 10*time.Second
	transferTimeout = 5 * time.Minute
)

// ErrTooLarge marks a request that is over MaxBodySize. It is not sent.
var ErrTooLarge = fmt.Errorf("it is over the limit of %d MiB", MaxBodySize>>20)

// ErrNoDocument means that the catalog cannot serve an SBOM now. It offers that SBOM again later.
var ErrNoDocument = errors.New("the catalog cannot read the SBOM")

// Client makes the matcher's requests. It is safe for concurrent use.
type Client struct {
	// URL is the catalog's, without a path.
	URL string
	// HTTP comes from NewHTTPClient.
	HTTP *http.Client
}

// ReportStatus tells the catalog which database is in use.
func (c Client) ReportStatus(ctx context.Context, status vuln.Status) (response StatusResponse, err error) {
	err = c.call(ctx, pollTimeout, http.MethodPut, StatusPath, status, &response)
	return response, err
}

// PutAdvisoryNames stores the names of a database's advisories.
func (c Client) PutAdvisoryNames(ctx context.Context, names AdvisoryNames) error {
	return c.call(ctx, transferTimeout, http.MethodPut, AdvisoriesPath, names, nil)
}

// NextWork waits for a batch. It returns an empty one after MaxWait.
func (c Client) NextWork(ctx context.Context, request WorkRequest) (work Work, err error) {
	err = c.call(ctx, pollTimeout, http.MethodPost, WorkPath, request, &work)
	return work, err
}

// PutResults stores results, which are keyed by checksum.
func (c Client) PutResults(ctx context.Context, databaseID string, results map[string]*vuln.Result) error {
	return c.call(ctx, transferTimeout, http.MethodPost, ResultsPath, Pack(databaseID, results), nil)
}

// PutSplits stores the fragments of SBOMs.
func (c Client) PutSplits(ctx context.Context, splits Splits) error {
	return c.call(ctx, transferTimeout, http.MethodPost, SplitsPath, splits, nil)
}

// PutFragmentResults stores results, which are keyed by Fragment.ID.
func (c Client) PutFragmentResults(ctx context.Context, databaseID string, results map[string]*vuln.Result) error {
	return c.call(ctx, transferTimeout, http.MethodPost, FragmentResultsPath, Pack(databaseID, results), nil)
}

// Document returns an SBOM's scan record, or else the SBOM, compressed with zstd. It returns the whole file, so that a
// broken connection cannot be mistaken for a broken SBOM.
func (c Client) Document(ctx context.Context, checksum string) ([]byte, error) {
	content, err := c.do(ctx, transferTimeout, http.MethodGet, DocumentsPath+checksum, nil)
	if refused, ok := errors.AsType[*catalogupload.RefusedError](err); ok && refused.Status == http.StatusNotFound {
		return nil, fmt.Errorf("%w: %s", ErrNoDocument, refused.Message)
	}
	return content, err
}

func (c Client) call(ctx context.Context, timeout time.Duration, method, path string, request, response any) error {
	var body bytes.Buffer
	if err := Encode(&body, request); err != nil {
		return err
	}
	if body.Len() > MaxBodySize {
		return ErrTooLarge
	}
	content, err := c.do(ctx, timeout, method, path, &body)
	if err != nil || response == nil {
		return err
	}
	return Decode(bytes.NewReader(content), response)
}

func (c Client) do(ctx context.Context, timeout time.Duration, method, path string, body io.Reader) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, body)
	if err != nil {
		return nil, err
	}
	response, err := c.HTTP.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if err := catalogupload.ErrorOf(response); err != nil {
		return nil, err
	}
	return io.ReadAll(response.Body)
}
