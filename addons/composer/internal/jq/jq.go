// Package jq evaluates expressions in a process of their own. One step of jq can allocate
// gigabytes, and only a process can be held to a limit and then ended.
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

const timeout = 2 * time.Second

// An expression that is cut off this many times in a row rests, or it would keep the worker from all others.
const (
	strikes = 3
	pause   = time.Minute
)

var errCutOff = fmt.Errorf("it was cut off, at %s or %d MiB", timeout, maxMemory>>20)

// Runner has one worker, which it starts when needed. Its program has to call ServeIfWorker first.
type Runner struct {
	mu      sync.Mutex
	worker  *exec.Cmd
	in      *json.Encoder
	out     *json.Decoder
	cutOffs map[string]cutOffs
}

type cutOffs struct {
	count int
	last  time.Time
}

// Run returns an expression's one result, which is null if it has none.
func (r *Runner) Run(expression string, input json.RawMessage) (json.RawMessage, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	past := r.cutOffs[expression]
	if past.count >= strikes && time.Since(past.last) < pause {
		return nil, errCutOff
	} else if err := r.start(); err != nil {
		return nil, fmt.Errorf("starting jq: %w", err)
	}
	reply, answered := r.ask(question{Expression: expression, Input: input})
	if !answered || reply.Late {
		r.cutOffs[expression] = cutOffs{past.count + 1, time.Now()}
		r.stop() // to give back its memory
		return nil, errCutOff
	}
	if delete(r.cutOffs, expression); reply.Error != "" {
		return nil, errors.New(reply.Error)
	}
	return reply.Result, nil
}

func (r *Runner) ask(asked question) (reply answer, answered bool) {
	process := r.worker.Process
	// A worker looks at the clock only between steps.
	deadline := time.AfterFunc(2*timeout, func() { _ = process.Kill() })
	defer deadline.Stop()
	answered = r.in.Encode(asked) == nil && r.out.Decode(&reply) == nil
	return reply, answered
}

func (r *Runner) start() error {
	if r.worker != nil {
		return nil
	} else if r.cutOffs == nil {
		r.cutOffs = map[string]cutOffs{}
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	worker := exec.Command(program, workerArg)
	worker.Env = []string{"GOMAXPROCS=2"}
	in, inErr := worker.StdinPipe()
	out, outErr := worker.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	} else if err := worker.Start(); err != nil {
		return err
	}
	r.worker, r.in, r.out = worker, json.NewEncoder(in), json.NewDecoder(out)
	if err = r.out.Decode(&answer{}); err != nil { // its greeting, so that starting costs no expression its time
		r.stop()
	}
	return err
}

func (r *Runner) stop() {
	_ = r.worker.Process.Kill() // it may have died by itself
	_ = r.worker.Wait()
	r.worker = nil
}
