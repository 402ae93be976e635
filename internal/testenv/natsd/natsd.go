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

// Server keeps its port and its store through restarts.
type Server struct {
	// Dir holds the store.
	Dir     string
	port    int
	running *server.Server
	// base gives the options that the rest are laid over. It may be nil.
	base func() (*server.Options, error)
}

// Start starts a server that keeps its store in dir.
func Start(dir string) (*Server, error) {
	s := &Server{Dir: dir}
	return s, s.Resume()
}

// URL is where clients connect.
func (s *Server) URL() string { return fmt.Sprintf("nats://127.0.0.1:%d", s.port) }

// Resume starts a stopped server again.
func (s *Server) Resume() (err error) {
	if s.port == 0 {
		if s.port, err = testenv.FreePort(); err != nil {
			return err
		}
	}
	options := &server.Options{}
	if s.base != nil {
		if options, err = s.base(); err != nil {
			return err
		}
	}
	options.Host, options.Port, options.JetStream, options.StoreDir, options.NoSigs, options.NoLog = "127.0.0.1", s.port, true, s.Dir, true, true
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

// Stop returns once the server has stopped.
func (s *Server) Stop() {
	if s.running != nil {
		s.running.Shutdown()
		s.running.WaitForShutdown()
		s.running = nil
	}
}

// Wipe restarts the server with an empty store.
func (s *Server) Wipe() error {
	s.Stop()
	if err := os.RemoveAll(s.Dir); err != nil {
		return err
	}
	return s.Resume()
}
