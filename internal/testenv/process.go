package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// Process is a program that a test has started.
type Process struct {
	command *exec.Cmd
	log     string
}

// Spawn starts a command, and stops it when the test ends. A failed test shows its last output.
func Spawn(t testing.TB, command *exec.Cmd) *Process {
	t.Helper()
	p := &Process{command: command, log: filepath.Join(t.TempDir(), "log")}
	log := Must(os.Create(p.log))(t)
	defer log.Close()
	command.Stdout, command.Stderr = log, log
	Check(t, command.Start())
	t.Cleanup(func() {
		_ = p.Stop() // some servers exit with the signal
		if output := p.Output(); t.Failed() {
			t.Logf("%v:\n%s", command.Args, output[max(len(output)-2000, 0):])
		}
	})
	return p
}

// Output is all that the process has printed so far.
func (p *Process) Output() string {
	data, _ := os.ReadFile(p.log) // it is there until the test has ended
	return string(data)
}

// Stop sends SIGTERM, and waits.
func (p *Process) Stop() error {
	if p.command.ProcessState != nil {
		return nil
	}
	_ = p.command.Process.Signal(syscall.SIGTERM) // if it has exited, Wait says how
	return p.command.Wait()
}
