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

// Admin is the name and the password of a user that a group adds to any others, which may do anything.
const Admin = "admin"

// Group is one server, or a cluster.
type Group []*Server

// StartGroup starts the servers that a configuration file has routes to, or one if it has none.
func StartGroup(dir, config string) (group Group, err error) {
	options, err := server.ProcessConfigFile(config)
	if err != nil {
		return nil, err
	}
	routes := make([]int, len(options.Routes))
	for i := range routes {
		if routes[i], err = testenv.FreePort(); err != nil {
			return nil, err
		}
	}
	for i := range max(len(routes), 1) {
		group = append(group, &Server{Dir: filepath.Join(dir, fmt.Sprint(i)), base: func() (*server.Options, error) {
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
			if len(routes) == 0 {
				return options, nil
			}
			options.ServerName, options.Cluster.Host, options.Cluster.Port = fmt.Sprint("nats-", i), "127.0.0.1", routes[i]
			for j, route := range options.Routes {
				route.Host = fmt.Sprint("127.0.0.1:", routes[j])
			}
			return options, nil
		}})
	}
	return group, group.Resume()
}

// URL lists every server.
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

// Stop stops them all at once.
func (g Group) Stop() {
	var stopping sync.WaitGroup
	for _, s := range g {
		stopping.Go(s.Stop)
	}
	stopping.Wait()
}

// Wipe restarts them all with empty stores.
func (g Group) Wipe() error { return g.restart(func(s *Server) error { return os.RemoveAll(s.Dir) }) }

// Backup restarts them all, and keeps a copy of the stores for RollBack.
func (g Group) Backup() error {
	return g.restart(func(s *Server) error { return replace(s.Dir+".backup", s.Dir) })
}

// RollBack restarts them all with the stores of the last Backup.
func (g Group) RollBack() error {
	return g.restart(func(s *Server) error { return replace(s.Dir, s.Dir+".backup") })
}

func (g Group) restart(meanwhile func(*Server) error) error {
	g.Stop()
	for _, s := range g {
		if err := meanwhile(s); err != nil {
			return err
		}
	}
	return g.Resume()
}

func replace(to, from string) error {
	return errors.Join(os.RemoveAll(to), os.CopyFS(to, os.DirFS(from)))
}
