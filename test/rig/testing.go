package rig

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// For starts a rig with nothing installed, and stops it when the test ends.
func For(t testing.TB) *Rig {
	t.Helper()
	if Binaries == "" {
		testenv.SkipOrFail(t, "this needs the services' binaries; run it with make")
	}
	r, err := New()
	t.Cleanup(func() { testenv.Check(t, r.Stop(t.Failed())) })
	testenv.Check(t, err)
	return r
}

// Main is the TestMain of a package whose tests share a rig. It calls RunTests, and exits if that fails.
func Main(m *testing.M, shared **Rig, install func() error, checks ...func() error) {
	if err := RunTests(m, shared, install, checks...); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// RunTests starts a rig and stores it in shared. It then calls install, runs the tests, calls each check and stops
// the rig. Without the services' binaries it runs no test, which is an error only in CI.
func RunTests(m *testing.M, shared **Rig, install func() error, checks ...func() error) (err error) {
	if Binaries == "" {
		const skipped = "skipped: these tests need the services' binaries; run make test"
		if os.Getenv("CI") == "true" {
			return errors.New(skipped)
		}
		fmt.Println(skipped)
		return nil
	}

	*shared, err = New()
	defer func() { err = errors.Join(err, (*shared).Stop(err != nil)) }()
	if err != nil {
		return err
	}
	if err := install(); err != nil {
		return err
	}
	if m.Run() != 0 {
		return errors.New("a test failed")
	}
	for _, check := range checks {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

// Pool lends rigs to one test at a time. Tests that disrupt a cluster can then run in parallel, without each
// paying for the start of a control plane.
type Pool struct {
	install func(*Rig) error
	// slots has a token for each rig that may be on loan, and idle holds the rigs that have been returned.
	slots chan struct{}
	idle  chan *Rig
}

// NewPool returns a pool of at most size rigs. It starts each on demand, and calls install on it.
func NewPool(size int, install func(*Rig) error) *Pool {
	return &Pool{install: install, slots: make(chan struct{}, size), idle: make(chan *Rig, size)}
}

// Borrow waits for a free rig, and reserves it until the test ends. The test must undo its changes. If the test
// fails, the rig is stopped and not reused, so one failure cannot cause another.
func (p *Pool) Borrow(t testing.TB) *Rig {
	t.Helper()
	p.slots <- struct{}{}
	t.Cleanup(func() { <-p.slots })

	select {
	case r := <-p.idle:
		t.Cleanup(func() { p.release(t, r) })
		return r
	default:
	}

	r, err := New()
	t.Cleanup(func() { p.release(t, r) })
	testenv.Check(t, err)
	testenv.Check(t, p.install(r))
	return r
}

func (p *Pool) release(t testing.TB, r *Rig) {
	if t.Failed() {
		t.Log(r.Stop(true))
		return
	}
	p.idle <- r
}

// Stop stops every rig, and reports misbehaving services as Rig.Stop does. Call it after the last test.
func (p *Pool) Stop() error {
	close(p.idle)
	var errs []error
	for r := range p.idle {
		errs = append(errs, r.Stop(false))
	}
	return errors.Join(errs...)
}
