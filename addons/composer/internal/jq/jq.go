// Package jq evaluates jq expressions in a child process. A single jq operation can allocate gigabytes,
// and only a separate process can be given a memory limit and killed.
package jq

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"time"
)

// These limits apply to each evaluation.
const (
	timeout       = 2 * time.Second
	maxMemory     = 256 << 20
	maxResultSize = 32 << 10
)

var errLimitExceeded = fmt.Errorf("the expression exceeded its limit of %s or %d MiB", timeout, maxMemory>>20)

// Runner evaluates one expression at a time in a worker process, which it starts on demand.
// The worker is the same executable, so main must call ServeIfWorker first. The zero value is ready to use.
type Runner struct {
	mu      sync.Mutex
	worker  *workerProcess
	breaker circuitBreaker
}

// Run returns the single result of an expression, or null if the expression has no result.
func (r *Runner) Run(expression string, input json.RawMessage) (json.RawMessage, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.breaker.isOpen(expression, time.Now()) {
		return nil, errLimitExceeded
	}

	if r.worker == nil {
		worker, err := startWorker()
		if err != nil {
			return nil, fmt.Errorf("starting jq: %w", err)
		}
		r.worker = worker
	}

	reply, err := r.worker.send(request{Expression: expression, Input: input})
	if err != nil || reply.TimedOut {
		r.breaker.recordOverrun(expression, time.Now())
		// A worker that timed out is still running, and may hold a lot of memory.
		r.worker.stop()
		r.worker = nil
		return nil, errLimitExceeded
	}

	r.breaker.reset(expression)
	if reply.Error != "" {
		return nil, errors.New(reply.Error)
	}
	return reply.Result, nil
}

// workerProcess is the parent's connection to a running worker.
type workerProcess struct {
	command   *exec.Cmd
	requests  *json.Encoder
	responses *json.Decoder
}

func startWorker() (*workerProcess, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	command := exec.Command(executable, workerArg)
	// In a build with cgo, a malloc arena for each thread would use up the worker's address space limit.
	command.Env = []string{"GOMAXPROCS=2", "MALLOC_ARENA_MAX=1"}

	stdin, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	worker := &workerProcess{command: command, requests: json.NewEncoder(stdin), responses: json.NewDecoder(stdout)}

	// The worker sends an empty response when it is ready. Waiting for it keeps startup out of the first timeout.
	if err := worker.responses.Decode(&response{}); err != nil {
		worker.stop()
		return nil, err
	}
	return worker, nil
}

// send returns an error if the worker died or was killed before it responded.
func (w *workerProcess) send(req request) (response, error) {
	// The worker checks its deadline only between jq operations, so a long operation has to be killed.
	killTimer := time.AfterFunc(2*timeout, func() { _ = w.command.Process.Kill() })
	defer killTimer.Stop()

	if err := w.requests.Encode(req); err != nil {
		return response{}, err
	}
	var reply response
	err := w.responses.Decode(&reply)
	return reply, err
}

// stop ignores errors, because the worker may have exited already.
func (w *workerProcess) stop() {
	_ = w.command.Process.Kill()
	_ = w.command.Wait()
}
