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
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// Service is one replica of a service, run as a local process. It can be stopped and started again.
type Service struct {
	binary  string
	logFile string
	args    []string
	env     []string

	healthAddress  string
	metricsAddress string
	// command is nil while the service is stopped.
	command *exec.Cmd
	// exited receives the result of the process once it has ended.
	exited chan error
}

// Standby returns another replica that has not been started. Its flags override those of the chart.
func (s *Service) Standby(flags ...string) *Service {
	return &Service{binary: s.binary, logFile: s.logFile, args: slices.Concat(s.args, flags), env: s.env}
}

// With is like Standby, but adds environment variables.
func (s *Service) With(env ...string) *Service {
	other := s.Standby()
	other.env = slices.Concat(s.env, env)
	return other
}

// Start starts the process, and returns once it answers /healthz.
func (s *Service) Start() error {
	if err := s.spawn(); err != nil {
		return err
	}
	err := testenv.Poll(testenv.Timeout, func() error {
		if s.hasExited() {
			return nil
		}
		return s.Probe("/healthz")
	})
	if s.hasExited() {
		log := s.Log()
		return fmt.Errorf("%s exited during startup: %s", filepath.Base(s.binary), log[max(len(log)-1000, 0):])
	}
	return err
}

func (s *Service) spawn() error {
	var healthErr, metricsErr error
	s.healthAddress, healthErr = testenv.FreeAddress()
	s.metricsAddress, metricsErr = testenv.FreeAddress()
	if err := errors.Join(healthErr, metricsErr); err != nil {
		return err
	}
	log, err := os.OpenFile(s.logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()

	addressFlags := []string{"--health-address", s.healthAddress, "--metrics-address", s.metricsAddress}
	command := exec.Command(s.binary, slices.Concat(s.args, addressFlags)...)
	command.Env = s.env
	command.Stdout = log
	command.Stderr = log
	if err := command.Start(); err != nil {
		return err
	}

	exited := make(chan error, 1)
	go func() { exited <- command.Wait() }()
	s.command = command
	s.exited = exited
	return nil
}

func (s *Service) hasExited() bool { return len(s.exited) > 0 }

// Kill sends SIGKILL, so the process cannot release its Lease or otherwise clean up.
func (s *Service) Kill() { _ = s.terminate(syscall.SIGKILL) }

// Stop sends SIGTERM as the kubelet would, and reports an exit code other than zero.
func (s *Service) Stop() error { return s.terminate(syscall.SIGTERM) }

func (s *Service) terminate(signal os.Signal) error {
	if s.command == nil {
		return nil
	}
	_ = s.command.Process.Signal(signal) // If the process has already exited, its result is reported below.
	s.command = nil
	if err := <-s.exited; err != nil {
		return fmt.Errorf("%s: %w", filepath.Base(s.binary), err)
	}
	return nil
}

// Signal sends a signal that leaves the process alive, such as SIGSTOP.
func (s *Service) Signal(signal os.Signal) error { return s.command.Process.Signal(signal) }

// RestartIfExited starts the process again if it has ended, as the kubelet would.
func (s *Service) RestartIfExited() error {
	if s.command != nil && !s.hasExited() {
		return nil
	}
	return s.Start()
}

// Probe requests /healthz or /readyz, and returns an error unless the status is 200.
func (s *Service) Probe(path string) error {
	_, err := httpGet("http://" + s.healthAddress + path)
	return err
}

// Metrics scrapes the service.
func (s *Service) Metrics() (harness.Metrics, error) {
	text, err := httpGet("http://" + s.metricsAddress + "/metrics")
	if err != nil {
		return nil, err
	}
	return harness.ParseMetrics(text)
}

// Metric sums the series that [harness.Metrics.Select] returns. It returns zero while the process is down.
func (s *Service) Metric(name string, labels ...string) float64 {
	metrics, _ := s.Metrics()
	return metrics.Select(name, labels...).Sum()
}

func httpGet(url string) (string, error) {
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

// PeakResident returns the peak resident memory of the process, in bytes. It works only on Linux.
func (s *Service) PeakResident() (float64, error) {
	return peakResident(fmt.Sprint(s.command.Process.Pid))
}

// ChildrenResident sums the peak resident memory of the service's child processes, in bytes.
func (s *Service) ChildrenResident() (sum float64, err error) {
	children, err := exec.Command("pgrep", "-P", fmt.Sprint(s.command.Process.Pid)).Output()
	for pid := range strings.FieldsSeq(string(children)) {
		peak, readErr := peakResident(pid)
		sum += peak
		err = errors.Join(err, readErr)
	}
	return sum, err
}

func peakResident(pid string) (float64, error) {
	status, err := os.ReadFile("/proc/" + pid + "/status")
	if err != nil {
		return 0, err
	}
	var kibibytes float64
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(rest, &kibibytes)
	return kibibytes * 1024, err
}

// Log returns everything that this replica and its standbys have printed. They share one file.
func (s *Service) Log() string {
	data, _ := os.ReadFile(s.logFile) // The file exists once the service has started.
	return string(data)
}

// CheckLog reports a log line that records a panic or is not JSON, such as a line from the race detector.
func (s *Service) CheckLog() error {
	data, err := os.ReadFile(s.logFile)
	for line := range bytes.Lines(data) {
		if !json.Valid(line) || bytes.Contains(line, []byte("Observed a panic")) {
			return errors.Join(err, fmt.Errorf("%s contains: %s", s.logFile, line))
		}
	}
	return err
}
