package testenv

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// These ports are below those that a kernel gives to connections and to listeners on port 0, and below the node ports.
const firstPort, lastPort = 20000, 29999

// claims keeps each claim from the garbage collector, which would close it.
var claims sync.Map

// FreePort returns a loopback TCP port that nothing listens on. No other call gets it while this
// process lives, even in another test binary, so a server may bind it late, or stop and come back.
func FreePort() (int, error) {
	var last error
	for range 1000 {
		port := firstPort + rand.IntN(lastPort-firstPort+1)
		if last = claim(port); last == nil {
			return port, nil
		}
	}
	return 0, fmt.Errorf("no port from %d to %d is free: %w", firstPort, lastPort, last)
}

// FreeAddress is FreePort with its host.
func FreeAddress() (string, error) {
	port, err := FreePort()
	return loopback(port), err
}

func loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

// claim holds the UDP port of the same number, as a lock that ends with the process.
func claim(port int) error {
	lock, err := net.ListenPacket("udp", loopback(port))
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", loopback(port))
	if err != nil {
		return errors.Join(err, lock.Close())
	}
	claims.Store(port, lock)
	return listener.Close()
}
