// Package testenv helps tests to start real servers on loopback, to wait for a condition and to stop on an error.
package testenv

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Timeout bounds every wait. It is far longer than a passing test needs, so that no test depends on the
// machine's speed. Set $TEST_TIMEOUT to shorten it while you debug a failing test.
var Timeout = func() time.Duration {
	override, _ := time.ParseDuration(os.Getenv("TEST_TIMEOUT"))
	return cmp.Or(override, 2*time.Minute)
}()

// SkipOrFail skips a test that lacks something it needs. In CI it fails the test instead.
func SkipOrFail(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Root returns the root directory of the repository.
func Root() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "hack", "lib.sh")); err == nil {
			break
		}
	}
	return dir
}

// Tool returns the path of a program that hack/tools.sh has installed.
func Tool(name string) (string, error) {
	path := filepath.Join(Root(), ".local", "bin", name)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s is not installed: run make test", name)
	}
	return path, nil
}

// NeedTool returns the path of a program, like Tool. If the program is missing, it calls SkipOrFail.
func NeedTool(t testing.TB, name string) string {
	t.Helper()
	path, err := Tool(name)
	if err != nil {
		SkipOrFail(t, "%v", err)
	}
	return path
}

// Eventually waits for check to return nil, and fails the test with its last error if it never does.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	Within(t, Timeout, check)
}

// Within is like Eventually with a custom timeout, for a step that is expected to be slow.
func Within(t testing.TB, timeout time.Duration, check func() error) {
	t.Helper()
	if err := Poll(timeout, check); err != nil {
		t.Fatalf("after %s: %v", timeout, err)
	}
}

// Poll calls check until it returns nil. After the timeout, Poll returns the last error.
func Poll(timeout time.Duration, check func() error) error {
	deadline := time.Now().Add(timeout)
	for wait := 5 * time.Millisecond; ; wait = min(2*wait, 200*time.Millisecond) {
		if err := check(); err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(wait)
	}
}

// Must returns a function that stops the test on an error, as in Must(os.Open(name))(t).
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		Check(t, err)
		return value
	}
}

// Check stops the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
