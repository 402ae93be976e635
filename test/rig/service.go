package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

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

func (r *Rig) newService(binary, namespace string) (*Service, error) {
	args, err := Args(r, namespace, filepath.Base(binary))
	if err != nil {
		return nil, err
	}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "stocktake-" + filepath.Base(binary)}}
	token := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 60 * 60))}}
	if err := r.SubResource("token").Create(context.Background(), account, token); err != nil {
		return nil, err
	}
	base := filepath.Join(r.Dir, filepath.Base(binary))
	if err := clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"rig": {Server: r.Config.Host, CertificateAuthorityData: r.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"rig": {Token: token.Status.Token}},
		Contexts:       map[string]*clientcmdapi.Context{"rig": {Cluster: "rig", AuthInfo: "rig"}},
		CurrentContext: "rig",
	}, base+".kubeconfig"); err != nil {
		return nil, err
	}
	return &Service{binary: binary, log: base + ".log", args: args, env: []string{"KUBECONFIG=" + base + ".kubeconfig", "STOCKTAKE_LEASE_DURATION=4s"}}, nil
}

// Standby returns another replica, not yet started, with any flags that override the chart's.
func (s *Service) Standby(flags ...string) *Service {
	return &Service{binary: s.binary, log: s.log, args: slices.Concat(s.args, flags), env: s.env}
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
	return testenv.Poll(testenv.Patience, func() error { return s.Probe("/healthz") })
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
