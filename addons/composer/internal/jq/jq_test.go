package jq

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/addons/composer/internal/composertest"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func TestMain(m *testing.M) {
	ServeIfWorker()
	os.Exit(m.Run())
}

func newRunner(t *testing.T) *Runner {
	runner := &Runner{}
	t.Cleanup(func() {
		if runner.worker != nil {
			runner.worker.stop()
		}
	})
	return runner
}

func TestAnExpressionRunsIsolatedAndWithinItsLimits(t *testing.T) {
	t.Setenv("PRIVATE", "hunter2")
	dataFile := filepath.Join(t.TempDir(), "data")
	testenv.Check(t, os.WriteFile(dataFile+".json", []byte("1"), 0o600))
	input := json.RawMessage(`{"name": "web", "big": 9007199254740993}`)
	runner := newRunner(t)

	for _, tc := range []struct{ name, expression, want, wantErr string }{
		{name: "one result", expression: ".name", want: `"web"`},
		{name: "no result is null", expression: "empty", want: "null"},
		{name: "a large integer keeps its digits", expression: ".big", want: "9007199254740993"},
		{name: "the environment is empty", expression: "[env, $ENV]", want: "[{},{}]"},
		{name: "a file cannot be imported", expression: fmt.Sprintf("import %q as $f; $f", dataFile), wantErr: "cannot load"},
		{name: "a syntax error", expression: ".a |", wantErr: "unexpected"},
		{name: "a runtime error", expression: `error("no way")`, wantErr: "no way"},
		{name: "an error after a result", expression: `1, error("no way")`, wantErr: "no way"},
		{name: "several results", expression: "1, 2", wantErr: "several results"},
		{name: "the largest result", expression: `"x" * 32766`, want: `"` + strings.Repeat("x", 32766) + `"`},
		{name: "a result that is too large", expression: `"x" * 32767`, wantErr: "the limit is 32768"},
		{name: "an endless loop", expression: "last(repeat(1))", wantErr: errLimitExceeded.Error()},
		{name: "memory within the limit", expression: `"x" * 50000000 | utf8bytelength`, want: "50000000"},
		{name: "growing memory", expression: `reduce range(60) as $i ("x"; . + .)`, wantErr: errLimitExceeded.Error()},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got, err := runner.Run(tc.expression, input)
			composertest.CheckError(t, err, tc.wantErr)
			if string(got) != tc.want {
				t.Errorf("got %.100s, want %.100s", got, tc.want)
			}

			if _, err := runner.Run(".", input); err != nil {
				t.Errorf("the next expression failed: %v", err)
			}
		})
	}
}

// The worker can crash after it has filled a large allocation, so only its peak memory shows that the limit held.
func TestOneLargeAllocationCannotExceedTheMemoryLimit(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the limit needs Linux")
	}

	// Without the limit, the runtime sometimes crashes before it fills the allocation, so one attempt proves little.
	for size := 280 << 20; size <= 420<<20; size += 20 << 20 {
		worker := testenv.Must(startWorker())(t)
		_, err := worker.send(request{Expression: fmt.Sprintf(`"x" * %d | length`, size), Input: json.RawMessage("1")})
		worker.stop()

		if err == nil {
			t.Fatalf("the worker survived an allocation of %d MiB", size>>20)
		}
		peak := worker.command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10
		if peak > maxMemory {
			t.Fatalf("the worker used %d MiB, want at most %d", peak>>20, maxMemory>>20)
		}
	}
}

func TestASuspendedExpressionIsNotEvaluated(t *testing.T) {
	runner := newRunner(t)
	for range maxConsecutiveOverruns {
		runner.breaker.recordOverrun(".", time.Now())
	}

	if _, err := runner.Run(".", json.RawMessage("1")); !errors.Is(err, errLimitExceeded) {
		t.Errorf("got the error %v, want %v", err, errLimitExceeded)
	}
}

func TestThreeOverrunsInARowSuspendAnExpressionForAMinute(t *testing.T) {
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

	for _, tc := range []struct {
		name       string
		overruns   int
		succeeded  bool
		expression string
		elapsed    time.Duration
		wantOpen   bool
	}{
		{name: "two overruns", overruns: 2, expression: "slow"},
		{name: "three overruns", overruns: 3, expression: "slow", elapsed: 59 * time.Second, wantOpen: true},
		{name: "after a minute", overruns: 3, expression: "slow", elapsed: time.Minute},
		{name: "after a success", overruns: 3, succeeded: true, expression: "slow"},
		{name: "another expression", overruns: 3, expression: "fast"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var breaker circuitBreaker
			for range tc.overruns {
				breaker.recordOverrun("slow", start)
			}
			if tc.succeeded {
				breaker.reset("slow")
			}

			if got := breaker.isOpen(tc.expression, start.Add(tc.elapsed)); got != tc.wantOpen {
				t.Errorf("isOpen returned %t, want %t", got, tc.wantOpen)
			}
		})
	}
}
