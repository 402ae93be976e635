package worker

import (
	"errors"
	"net/http"

	"github.com/stocktake-k8s/stocktake/internal/job/catalogupload"
	"github.com/stocktake-k8s/stocktake/internal/vuln/matchapi"
)

// poster sends the values of a batch to the catalog.
type poster[T any] struct {
	put func(run map[string]T) error
	// substitute returns what to send for a value that the catalog cannot take. Otherwise the same batch would be
	// offered for ever.
	substitute func(cause error) T
}

// post sends the values in one request, and halves it for as long as the catalog cannot take it. The requests hold
// consecutive runs of the keys, in order, and none follows one that failed.
func (p poster[T]) post(keys []string, values map[string]T) error {
	if len(keys) == 0 {
		return nil
	}
	run := make(map[string]T, len(keys))
	for _, key := range keys {
		run[key] = values[key]
	}
	err := p.put(run)
	switch {
	case !isPermanent(err):
		return err
	case len(keys) == 1:
		return p.put(map[string]T{keys[0]: p.substitute(err)})
	}

	half := len(keys) / 2
	if err := p.post(keys[:half], values); err != nil {
		return err
	}
	return p.post(keys[half:], values)
}

func isPermanent(err error) bool {
	refused, isRefused := errors.AsType[*catalogupload.RefusedError](err)
	return errors.Is(err, matchapi.ErrTooLarge) || (isRefused && refused.Status == http.StatusBadRequest)
}
