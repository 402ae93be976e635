// Package registries normalises registry addresses, and holds the settings for reaching registries: mirrors and
// plain HTTP. The settings come from the chart, and reach package pull and the OCI output in a Job's task.
package registries

import (
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
)

// Config is the chart's registries value. It contains no credentials.
type Config struct {
	// Mirrors maps a registry's host to the mirrors to try before it, each as host[/path].
	Mirrors map[string][]string `json:"mirrors,omitempty"`
	// PlainHTTP lists the hosts that are reached without TLS.
	PlainHTTP []string `json:"plainHTTP,omitempty"`
}

// Normalize removes surrounding spaces, a URL scheme and trailing slashes from an address, and lowercases its host.
func Normalize(address string) string {
	address = strings.TrimSpace(address)
	if _, rest, ok := strings.Cut(address, "://"); ok {
		address = rest
	}
	host, path, _ := strings.Cut(address, "/")
	return strings.TrimRight(strings.ToLower(host)+"/"+strings.TrimLeft(path, "/"), "/")
}

// Host returns an address's host and port. It returns "docker.io" for every alias of Docker Hub.
func Host(address string) string {
	host, _, _ := strings.Cut(Normalize(address), "/")
	if host == "index.docker.io" || host == "registry-1.docker.io" {
		return "docker.io"
	}
	return host
}

// Valid reports whether an image ref can start with a normalised address, which is a host and an optional path.
func Valid(address string) bool {
	ref, err := imageref.Parse(address + "/a/b")
	return err == nil && ref.Registry() == Host(address)
}

// Validate returns an error that names the first invalid address. The error never includes a password.
func (c Config) Validate() error {
	addresses := slices.Clone(c.PlainHTTP)
	for registry, mirrors := range c.Mirrors {
		if strings.Contains(Normalize(registry), "/") && Host(registry) != "docker.io" {
			return fmt.Errorf("mirrors are set for a whole registry: write only the host of %q", Host(registry))
		}
		addresses = append(addresses, registry)
		addresses = append(addresses, mirrors...)
	}

	for _, address := range addresses {
		if at := strings.LastIndex(address, "@"); at >= 0 {
			return fmt.Errorf("the address of %s contains credentials: put them in a pull secret", address[at+1:])
		}
		if !Valid(Normalize(address)) {
			return fmt.Errorf("%q is not a registry: write a host with a dot or a port, as in mirror.example:5000",
				address)
		}
	}
	return nil
}

// PullRepositories returns the repository on each of its registry's mirrors, in order, and then the repository itself.
func (c Config) PullRepositories(repository string) []string {
	host, path, _ := strings.Cut(repository, "/")
	var mirrored []string
	for _, registry := range slices.Sorted(maps.Keys(c.Mirrors)) {
		if Host(registry) == Host(host) {
			for _, mirror := range c.Mirrors[registry] {
				mirrored = append(mirrored, Normalize(mirror)+"/"+path)
			}
		}
	}
	return append(mirrored, repository)
}

// IsPlainHTTP reports whether a host is listed as plain HTTP, or is a mirror that is written with http://.
func (c Config) IsPlainHTTP(host string) bool {
	for _, mirrors := range c.Mirrors {
		for _, mirror := range mirrors {
			if strings.HasPrefix(strings.TrimSpace(mirror), "http://") && Host(mirror) == Host(host) {
				return true
			}
		}
	}
	return slices.ContainsFunc(c.PlainHTTP, func(listed string) bool { return Host(listed) == Host(host) })
}

// IsLoopback reports whether a host, which may have a port, is localhost or a loopback address.
func IsLoopback(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}
