package web

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

func TestAClientThatStopsReadingLosesItsSlot(t *testing.T) {
	s, limit := &server{catalog: querytest.Cluster{}.Catalog(t), authenticate: authenticateLocal}, newSlots(1)
	limit.stallTimeout = 500 * time.Millisecond
	failed := make(chan error, 1)
	endless := httptest.NewServer(s.inTurn(limit, func(w http.ResponseWriter, _ *http.Request, _ *query.View) error {
		for data := make([]byte, progressSize); ; {
			if _, err := w.Write(data); err != nil {
				failed <- err
				return err
			}
		}
	}))
	defer endless.Close()

	request := testenv.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, endless.URL, nil))(t)
	response, err := endless.Client().Do(request)
	testenv.Check(t, err)
	defer response.Body.Close()
	select {
	case err := <-failed:
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("got %v, want a timeout", err)
		}
	case <-time.After(time.Minute):
		t.Error("the handler still has the slot")
	}
}

type deadlineRecorder struct {
	*httptest.ResponseRecorder
	deadlines []time.Time
}

func (r *deadlineRecorder) SetWriteDeadline(deadline time.Time) error {
	r.deadlines = append(r.deadlines, deadline)
	return nil
}

func TestProgressRenewsTheDeadlineUpToTheLimitOfTheResponse(t *testing.T) {
	recorder := &deadlineRecorder{ResponseRecorder: httptest.NewRecorder()}
	w := &pacedWriter{ResponseWriter: recorder, stallTimeout: time.Hour, end: time.Now().Add(time.Minute)}
	written := testenv.Must(w.Write(make([]byte, 3*progressSize)))(t)
	if got := recorder.deadlines; written != 3*progressSize || len(got) != 3 || got[2].After(w.end) {
		t.Errorf("wrote %d bytes with the deadlines %v, want three, up to %v", written, got, w.end)
	}
}

type countingCaller struct{ views int }

func (c *countingCaller) Permissions(context.Context, *query.State) (query.Permissions, error) {
	c.views++
	return query.Permissions{}, nil
}

func TestAWaitingRequestTakesNoView(t *testing.T) {
	caller := &countingCaller{}
	s := &server{catalog: querytest.Cluster{}.Catalog(t)}
	ctx, giveUp := context.WithCancel(t.Context())
	s.authenticate = func(*http.Request) (query.Caller, error) {
		giveUp()
		return caller, nil
	}
	s.inTurn(newSlots(0), nil)(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodGet, "/api/", nil))
	if caller.views != 0 {
		t.Error("the view was taken before the slot")
	}
}
