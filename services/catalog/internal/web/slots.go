package web

import (
	"net/http"
	"slices"
	"time"
)

const (
	// writeTimeout limits the time for a whole response.
	writeTimeout = 5 * time.Minute
	// A client that holds a slot has defaultStallTimeout to accept each progressSize bytes.
	defaultStallTimeout = 15 * time.Second
	progressSize        = 256 << 10
)

// slots limits how many costly requests are handled at once.
type slots struct {
	taken        chan struct{}
	stallTimeout time.Duration
}

func newSlots(count int) *slots {
	return &slots{taken: make(chan struct{}, count), stallTimeout: defaultStallTimeout}
}

// inTurn is like withView for a request that needs a slot. It takes the view after the wait, so that the answer is
// current and the waiting requests keep no old views in memory.
func (s *server) inTurn(limit *slots, handle viewHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if _, err := s.authenticate(r); err != nil {
			writeError(w, r, err)
			return
		}
		select {
		case limit.taken <- struct{}{}:
			defer func() { <-limit.taken }()
			paced := &pacedWriter{ResponseWriter: w, stallTimeout: limit.stallTimeout, end: time.Now().Add(writeTimeout)}
			s.withView(handle)(paced, r)
		case <-r.Context().Done():
			writeError(w, r, r.Context().Err())
		}
	}
}

// pacedWriter fails soon after its client stops reading, and at the latest at end.
type pacedWriter struct {
	http.ResponseWriter
	stallTimeout time.Duration
	end          time.Time
}

func (w *pacedWriter) Write(data []byte) (written int, _ error) {
	for chunk := range slices.Chunk(data, progressSize) {
		deadline := time.Now().Add(min(w.stallTimeout, time.Until(w.end)))
		_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(deadline) // fails only if the client has gone
		n, err := w.ResponseWriter.Write(chunk)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}
