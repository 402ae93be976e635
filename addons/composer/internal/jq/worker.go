package jq

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/itchyny/gojq"

	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
)

// workerArg is the only argument of a worker.
const workerArg = "jq-worker"

// The limits of one expression.
const (
	maxMemory = 256 << 20
	maxResult = 32 << 10
)

type question struct {
	Expression string
	Input      json.RawMessage
}

type answer struct {
	Result json.RawMessage `json:",omitempty"`
	Error  string          `json:",omitempty"`
	// Late is set when time ran out.
	Late bool `json:",omitempty"`
}

// ServeIfWorker does not return in a process that a Runner has started.
func ServeIfWorker() {
	if len(os.Args) != 2 || os.Args[1] != workerArg {
		return
	}
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	err := errors.Join(syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: maxMemory, Max: maxMemory}), out.Encode(answer{}))
	for err == nil {
		var asked question
		if err = in.Decode(&asked); err != nil {
			break
		}
		result, failed := evaluate(asked)
		reply := answer{Result: result, Late: errors.Is(failed, context.DeadlineExceeded)}
		if failed != nil {
			reply.Error = redact.Text(failed.Error(), 300)
		}
		err = out.Encode(reply)
	}
	if !errors.Is(err, io.EOF) {
		os.Exit(1)
	}
	os.Exit(0)
}

// evaluate gives gojq no loader, so an expression has no environment, module or further input.
func evaluate(asked question) (json.RawMessage, error) {
	query, err := gojq.Parse(asked.Expression)
	if err != nil {
		return nil, err
	}
	var input any
	decoder := json.NewDecoder(bytes.NewReader(asked.Input))
	if decoder.UseNumber(); decoder.Decode(&input) != nil {
		return nil, errors.New("its input is not JSON")
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	results := query.RunWithContext(ctx, input)
	first, _ := results.Next()
	if err, failed := first.(error); failed {
		return nil, err
	} else if second, more := results.Next(); more {
		if err, failed := second.(error); failed {
			return nil, err
		}
		return nil, errors.New("it gives several results: put it in [ ], or in first( )")
	}
	result, err := gojq.Marshal(first)
	if len(result) > maxResult {
		return nil, fmt.Errorf("its result has %d bytes, and the limit is %d", len(result), maxResult)
	}
	return result, err
}
