package natsd

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// Admin is both the name and the password of an unrestricted user, which a Group adds to the configured users.
const Admin = "admin"

// Group is one server, or a cluster.
type Group []*Server

// StartGroup starts one server for each route in a configuration file, or a single server if it has no routes.
func StartGroup(dir, config string) (Group, error) {
	options, err := server.ProcessConfigFile(config)
	if err != nil {
		return nil, err
	}
	routePorts := make([]int, len(options.Routes))
	for i := range routePorts {
		routePorts[i], err = testenv.FreePort()
		if err != nil {
			return nil, err
		}
	}

	var group Group
	for i := range max(len(routePorts), 1) {
		group = append(group, &Server{
			Dir:         filepath.Join(dir, fmt.Sprint(i)),
			loadOptions: func() (*server.Options, error) { return memberOptions(config, i, routePorts) },
		})
	}
	return group, group.Resume()
}

// memberOptions reads the configuration file for one server of a group. It adds the Admin user, and moves
// the cluster's routes to loopback.
func memberOptions(config string, index int, routePorts []int) (*server.Options, error) {
	options, err := server.ProcessConfigFile(config)
	if err != nil {
		return nil, err
	}
	if len(options.Users) > 0 {
		options.Users = append(options.Users, &server.User{Username: Admin, Password: Admin})
	}
	if options.AuthCallout != nil {
		options.AuthCallout.AuthUsers = append(options.AuthCallout.AuthUsers, Admin)
	}
	if len(routePorts) == 0 {
		return options, nil
	}

	options.ServerName = fmt.Sprint("nats-", index)
	options.Cluster.Host = "127.0.0.1"
	options.Cluster.Port = routePorts[index]
	for i, route := range options.Routes {
		route.Host = fmt.Sprint("127.0.0.1:", routePorts[i])
	}
	return options, nil
}

// URL returns the comma-separated URLs of all servers.
func (g Group) URL() string {
	urls := make([]string, len(g))
	for i, s := range g {
		urls[i] = s.URL()
	}
	return strings.Join(urls, ",")
}

// Resume starts the servers that are stopped.
func (g Group) Resume() (err error) {
	for _, s := range g {
		if s.running == nil {
			err = errors.Join(err, s.Resume())
		}
	}
	return err
}

// Stop stops all servers concurrently.
func (g Group) Stop() {
	var stopping sync.WaitGroup
	for _, s := range g {
		stopping.Go(s.Stop)
	}
	stopping.Wait()
}

// Wipe restarts all servers with no JetStream data.
func (g Group) Wipe() error { return g.restart(func(s *Server) error { return os.RemoveAll(s.Dir) }) }

// Backup restarts all servers, and saves a copy of their JetStream data for RollBack.
func (g Group) Backup() error {
	return g.restart(func(s *Server) error { return replaceDir(s.Dir+".backup", s.Dir) })
}

// RollBack restarts all servers with the JetStream data of the last Backup.
func (g Group) RollBack() error {
	return g.restart(func(s *Server) error { return replaceDir(s.Dir, s.Dir+".backup") })
}

func (g Group) restart(whileStopped func(*Server) error) error {
	g.Stop()
	for _, s := range g {
		if err := whileStopped(s); err != nil {
			return err
		}
	}
	return g.Resume()
}

func replaceDir(to, from string) error {
	return errors.Join(os.RemoveAll(to), os.CopyFS(to, os.DirFS(from)))
}
