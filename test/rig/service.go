package rig

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// Service is one replica, which can be stopped and started again.
type Service struct {
	binary, log     string
	args, env       []string
	health, metrics string

	command *exec.Cmd
	exited  chan error
}

// Standby returns another replica, not yet started, with any flags that override the chart's.
func (s *Service) Standby(flags ...string) *Service {
	return &Service{binary: s.binary, log: s.log, args: slices.Concat(s.args, flags), env: s.env}
}

// With is Standby with more variables.
func (s *Service) With(env ...string) *Service {
	other := s.Standby()
	other.env = slices.Concat(s.env, env)
	return other
}

// Start returns once the process answers /healthz.
func (s *Service) Start() (err error) {
	if s.health, err = testenv.FreeAddress(); err != nil {
		return err
	}
	if s.metrics, err = testenv.FreeAddress(); err != nil {
		return err
	}
	log, err := os.OpenFile(s.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	command := exec.Command(s.binary, slices.Concat(s.args, []string{"--health-address", s.health, "--metrics-address", s.metrics})...)
	command.Env, command.Stdout, command.Stderr = s.env, log, log
	if err := command.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- command.Wait() }()
	s.command, s.exited = command, exited
	err = testenv.Poll(testenv.Timeout, func() error {
		if len(exited) > 0 {
			return nil
		}
		return s.Probe("/healthz")
	})
	if len(exited) > 0 {
		log := s.Log()
		return fmt.Errorf("%s exited as it started: %s", filepath.Base(s.binary), log[max(len(log)-1000, 0):])
	}
	return err
}

// Kill ends the process with no chance to clean up.
func (s *Service) Kill() { _ = s.end(syscall.SIGKILL) }

// Stop ends the process as kubelet would, and reports an exit code other than zero.
func (s *Service) Stop() error { return s.end(syscall.SIGTERM) }

func (s *Service) end(signal os.Signal) error {
	if s.command == nil {
		return nil
	}
	_ = s.command.Process.Signal(signal) // if it has already exited, that is reported below
	s.command = nil
	if err := <-s.exited; err != nil {
		return fmt.Errorf("%s: %w", filepath.Base(s.binary), err)
	}
	return nil
}

// Signal sends a signal that leaves the process alive, such as SIGSTOP.
func (s *Service) Signal(signal os.Signal) error { return s.command.Process.Signal(signal) }

// RestartIfExited starts the process again if it has ended, as kubelet would.
func (s *Service) RestartIfExited() error {
	if s.command != nil && len(s.exited) == 0 {
		return nil
	}
	return s.Start()
}

// Metric adds up the series whose name and labels start with prefix. It is zero while the process is down.
func (s *Service) Metric(prefix string) (sum float64) {
	text, _ := s.Metrics()
	for line := range strings.Lines(text) {
		var value float64
		if _, err := fmt.Sscan(line[strings.LastIndex(line, " ")+1:], &value); err == nil && strings.HasPrefix(line, prefix) {
			sum += value
		}
	}
	return sum
}

// PeakResident is the most bytes of memory that the process has had. It needs Linux.
func (s *Service) PeakResident() (float64, error) { return peakOf(fmt.Sprint(s.command.Process.Pid)) }

// ChildrenResident is the sum of that for the processes that it has started.
func (s *Service) ChildrenResident() (sum float64, err error) {
	children, err := exec.Command("pgrep", "-P", fmt.Sprint(s.command.Process.Pid)).Output()
	for child := range strings.FieldsSeq(string(children)) {
		peak, failed := peakOf(child)
		sum, err = sum+peak, errors.Join(err, failed)
	}
	return sum, err
}

func peakOf(pid string) (float64, error) {
	status, err := os.ReadFile("/proc/" + pid + "/status")
	if err != nil {
		return 0, err
	}
	var kibibytes float64
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(rest, &kibibytes)
	return kibibytes * 1024, err
}

// Probe asks /healthz or /readyz.
func (s *Service) Probe(path string) error {
	_, err := get("http://" + s.health + path)
	return err
}

// Metrics returns the text of /metrics.
func (s *Service) Metrics() (string, error) { return get("http://" + s.metrics + "/metrics") }

func get(url string) (string, error) {
	response, err := http.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}

// Log is all that the service, and each replica made from it, has printed.
func (s *Service) Log() string {
	data, _ := os.ReadFile(s.log) // it is there once the service has started
	return string(data)
}

// CheckLog reports a line that is not JSON, as those of a data race are, or one that tells of a panic.
func (s *Service) CheckLog() error {
	data, err := os.ReadFile(s.log)
	for line := range bytes.Lines(data) {
		if !json.Valid(line) || bytes.Contains(line, []byte("Observed a panic")) {
			return errors.Join(err, fmt.Errorf("%s holds: %s", s.log, line))
		}
	}
	return err
}
