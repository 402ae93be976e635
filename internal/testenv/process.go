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

// Spawn starts a command, and stops it when the test ends. If the test fails, it logs the end of the output.
func Spawn(t testing.TB, command *exec.Cmd) *Process {
	t.Helper()
	p := &Process{command: command, log: filepath.Join(t.TempDir(), "log")}
	log := Must(os.Create(p.log))(t)
	defer log.Close()
	command.Stdout, command.Stderr = log, log
	Check(t, command.Start())

	t.Cleanup(func() {
		_ = p.Stop() // Some servers exit with an error on SIGTERM.
		if t.Failed() {
			output := p.Output()
			t.Logf("%v:\n%s", command.Args, output[max(len(output)-2000, 0):])
		}
	})
	return p
}

// Output returns everything that the process has printed so far.
func (p *Process) Output() string {
	data, _ := os.ReadFile(p.log) // The file exists until the test ends.
	return string(data)
}

// Stop sends SIGTERM and waits for the process to exit.
func (p *Process) Stop() error {
	if p.command.ProcessState != nil {
		return nil
	}
	_ = p.command.Process.Signal(syscall.SIGTERM) // If the process has already exited, Wait reports how.
	return p.command.Wait()
}
