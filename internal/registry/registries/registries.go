// Package registries holds what an installation says about reaching registries.
package registries

import (
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
)

// Config is the chart's registries value. It holds no credential.
type Config struct {
	// Mirrors lists, for a registry's host, the host[/path] places to try before it.
	Mirrors map[string][]string `json:"mirrors,omitempty"`
	// PlainHTTP lists the hosts that are reached without TLS.
	PlainHTTP []string `json:"plainHTTP,omitempty"`
}

// Normalize drops what people add to a registry's address: spaces, a scheme, capitals and a last slash.
func Normalize(address string) string {
	address = strings.TrimSpace(address)
	if _, rest, ok := strings.Cut(address, "://"); ok {
		address = rest
	}
	host, path, _ := strings.Cut(address, "/")
	return strings.TrimRight(strings.ToLower(host)+"/"+strings.TrimLeft(path, "/"), "/")
}

// Host returns an address's host and port, with Docker Hub under the name that refs are normalised to.
func Host(address string) string {
	host, _, _ := strings.Cut(Normalize(address), "/")
	if host == "index.docker.io" || host == "registry-1.docker.io" {
		return "docker.io"
	}
	return host
}

// Valid reports whether a clean address is a host, and perhaps a path, that an image ref can start with.
func Valid(address string) bool {
	ref, err := imageref.Parse(address + "/a/b")
	return err == nil && ref.Registry() == Host(address)
}

// Validate names an address that cannot be used. It never repeats one that may hold a password.
func (c Config) Validate() error {
	addresses := slices.Clone(c.PlainHTTP)
	for registry, mirrors := range c.Mirrors {
		if strings.Contains(Normalize(registry), "/") && Host(registry) != "docker.io" {
			return fmt.Errorf("mirrors are set for a whole registry: write only the host of %q", Host(registry))
		}
		addresses = append(append(addresses, registry), mirrors...)
	}
	for _, address := range addresses {
		if strings.Contains(address, "@") {
			return fmt.Errorf("the address of %s holds a login: put that in a pull secret", address[strings.LastIndex(address, "@")+1:])
		} else if !Valid(Normalize(address)) {
			return fmt.Errorf("%q is not a registry: write a host with a dot or a port, as in mirror.example:5000", address)
		}
	}
	return nil
}

// PullRepositories returns the repositories to try for one: each mirror's, in order, and then itself.
func (c Config) PullRepositories(repository string) []string {
	host, path, _ := strings.Cut(repository, "/")
	var routes []string
	for _, registry := range slices.Sorted(maps.Keys(c.Mirrors)) {
		if Host(registry) == Host(host) {
			for _, mirror := range c.Mirrors[registry] {
				routes = append(routes, Normalize(mirror)+"/"+path)
			}
		}
	}
	return append(routes, repository)
}

// IsPlainHTTP reports whether a host is listed as plain HTTP, or is a mirror that is written with http://.
func (c Config) IsPlainHTTP(host string) bool {
	for _, mirrors := range c.Mirrors {
		if slices.ContainsFunc(mirrors, func(m string) bool {
			return strings.HasPrefix(strings.TrimSpace(m), "http://") && Host(m) == Host(host)
		}) {
			return true
		}
	}
	return slices.ContainsFunc(c.PlainHTTP, func(listed string) bool { return Host(listed) == Host(host) })
}

// IsLoopback reports whether a host, which may have a port, is this machine.
func IsLoopback(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}
