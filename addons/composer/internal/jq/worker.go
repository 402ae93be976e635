package jq

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/itchyny/gojq"

	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
)

// workerArg is the command-line argument that makes the executable run as a worker.
const workerArg = "jq-worker"

// request is sent to the worker's standard input.
type request struct {
	Expression string
	Input      json.RawMessage
}

// response is read from the worker's standard output.
type response struct {
	Result   json.RawMessage `json:",omitempty"`
	Error    string          `json:",omitempty"`
	TimedOut bool            `json:",omitempty"`
}

// ServeIfWorker serves requests and then exits if a Runner started this process. Otherwise it returns at once.
func ServeIfWorker() {
	if len(os.Args) != 2 || os.Args[1] != workerArg {
		return
	}
	if err := serve(); !errors.Is(err, io.EOF) {
		os.Exit(1)
	}
	os.Exit(0)
}

// serve returns io.EOF when the parent closes standard input.
func serve() error {
	requests := json.NewDecoder(os.Stdin)
	responses := json.NewEncoder(os.Stdout)

	limitErr := limitMemory()
	readyErr := responses.Encode(response{})
	if err := errors.Join(limitErr, readyErr); err != nil {
		return err
	}

	for {
		var req request
		if err := requests.Decode(&req); err != nil {
			return err
		}
		if err := responses.Encode(respond(req)); err != nil {
			return err
		}
	}
}

func respond(req request) response {
	result, err := evaluate(req)
	if err != nil {
		return response{Error: redact.Text(err.Error(), 300), TimedOut: errors.Is(err, context.DeadlineExceeded)}
	}
	return response{Result: result}
}

// evaluate configures no loaders in gojq, so an expression cannot read environment variables, modules or more input.
func evaluate(req request) (json.RawMessage, error) {
	query, err := gojq.Parse(req.Expression)
	if err != nil {
		return nil, err
	}

	var input any
	decoder := json.NewDecoder(bytes.NewReader(req.Input))
	decoder.UseNumber()
	if err := decoder.Decode(&input); err != nil {
		return nil, errors.New("the input is not JSON")
	}

	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	value, err := singleResult(query.RunWithContext(ctx, input))
	if err != nil {
		return nil, err
	}

	result, err := gojq.Marshal(value)
	if len(result) > maxResultSize {
		return nil, fmt.Errorf("the result has %d bytes, and the limit is %d", len(result), maxResultSize)
	}
	return result, err
}

// singleResult returns nil if there is no result, and an error if there is more than one.
func singleResult(results gojq.Iter) (any, error) {
	first, _ := results.Next()
	if err, ok := first.(error); ok {
		return nil, err
	}

	second, hasSecond := results.Next()
	if !hasSecond {
		return first, nil
	}
	if err, ok := second.(error); ok {
		return nil, err
	}
	return nil, errors.New("the expression has several results: wrap it in [ ] or in first( )")
}
