// Package natsd runs a real NATS server with JetStream in this process, on loopback.
package natsd

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// Server is one NATS server. It keeps its port and its JetStream data across restarts.
type Server struct {
	// Dir holds the JetStream data.
	Dir     string
	port    int
	running *server.Server
	// loadOptions, if set, returns the base options on every start.
	loadOptions func() (*server.Options, error)
}

// Start starts a server that keeps its JetStream data in dir.
func Start(dir string) (*Server, error) {
	s := &Server{Dir: dir}
	return s, s.Resume()
}

// URL returns the address that clients connect to.
func (s *Server) URL() string { return fmt.Sprintf("nats://127.0.0.1:%d", s.port) }

// Resume starts a stopped server again.
func (s *Server) Resume() error {
	if s.port == 0 {
		port, err := testenv.FreePort()
		if err != nil {
			return err
		}
		s.port = port
	}
	options, err := s.options()
	if err != nil {
		return err
	}
	running, err := server.NewServer(options)
	if err != nil {
		return err
	}

	running.Start()
	if !running.ReadyForConnections(30 * time.Second) {
		running.Shutdown()
		return errors.New("NATS did not start; is its port in use?")
	}
	s.running = running
	return nil
}

func (s *Server) options() (*server.Options, error) {
	options := &server.Options{}
	if s.loadOptions != nil {
		loaded, err := s.loadOptions()
		if err != nil {
			return nil, err
		}
		options = loaded
	}
	options.Host = "127.0.0.1"
	options.Port = s.port
	options.JetStream = true
	options.StoreDir = s.Dir
	options.NoSigs = true
	options.NoLog = true
	return options, nil
}

// Stop returns once the server has stopped.
func (s *Server) Stop() {
	if s.running != nil {
		s.running.Shutdown()
		s.running.WaitForShutdown()
		s.running = nil
	}
}

// Wipe restarts the server with no JetStream data.
func (s *Server) Wipe() error {
	s.Stop()
	if err := os.RemoveAll(s.Dir); err != nil {
		return err
	}
	return s.Resume()
}
