package upload

import (
	"sync"

	"golang.org/x/sync/semaphore"
)

const (
	// maxRequests bounds the memory of compressors, which is a few megabytes each. Other requests wait.
	maxRequests = 8
	// maxRequestsPerToken keeps one Job from taking every slot, and lets it retry beside a broken connection.
	maxRequestsPerToken = 2
)

// slots limits the requests that read or write a file at once.
type slots struct {
	all *semaphore.Weighted

	mu      sync.Mutex
	byToken map[string]int
}

func (s *slots) run(r request, work func() error) error {
	count := s.add(r.tokenID, 1)
	defer s.add(r.tokenID, -1)
	if count > maxRequestsPerToken {
		return errBusy
	}

	if err := s.all.Acquire(r.Context(), 1); err != nil {
		return err
	}
	defer s.all.Release(1)
	return work()
}

// add changes a token's number of requests, and returns the new number.
func (s *slots) add(tokenID string, delta int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byToken[tokenID] += delta
	if s.byToken[tokenID] == 0 {
		delete(s.byToken, tokenID)
	}
	return s.byToken[tokenID]
}
