// Package testenv gives tests real parts on loopback, and ways to wait for them.
package testenv

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Timeout bounds every wait. It is far above what a pass needs, so that no test times anything.
// $TEST_TIMEOUT shortens it, for work on a test that fails.
var Timeout = func() time.Duration {
	chosen, _ := time.ParseDuration(os.Getenv("TEST_TIMEOUT"))
	return cmp.Or(chosen, 2*time.Minute)
}()

// SkipOrFail skips a test that lacks something it needs. In CI it fails the test instead.
func SkipOrFail(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Root returns the checkout's directory.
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

// NeedTool is Tool for a test that cannot go on without it.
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

// Within is Eventually for what is meant to take long.
func Within(t testing.TB, patience time.Duration, check func() error) {
	t.Helper()
	if err := Poll(patience, check); err != nil {
		t.Fatalf("after %s: %v", patience, err)
	}
}

// Poll returns nil once check does, or its last error.
func Poll(patience time.Duration, check func() error) error {
	deadline := time.Now().Add(patience)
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
