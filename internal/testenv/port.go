package testenv

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// This range is below both the kernel's ephemeral ports and Kubernetes' node ports.
const firstPort, lastPort = 20000, 29999

// portLocks keeps a reference to each lock's socket, which the garbage collector would otherwise close.
var portLocks sync.Map

// FreePort returns a loopback TCP port that nothing listens on. The port stays reserved while this process
// lives, even against other test binaries, so a server may bind it late or restart on it.
func FreePort() (int, error) {
	var err error
	for range 1000 {
		port := firstPort + rand.IntN(lastPort-firstPort+1)
		err = reservePort(port)
		if err == nil {
			return port, nil
		}
	}
	return 0, fmt.Errorf("no port from %d to %d is free: %w", firstPort, lastPort, err)
}

// FreeAddress is like FreePort, but returns host:port.
func FreeAddress() (string, error) {
	port, err := FreePort()
	return loopback(port), err
}

func loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

// reservePort checks that a TCP port is free. It binds the UDP port of the same number as a lock, which the
// kernel releases when the process exits.
func reservePort(port int) error {
	lock, err := net.ListenPacket("udp", loopback(port))
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", loopback(port))
	if err != nil {
		return errors.Join(err, lock.Close())
	}
	portLocks.Store(port, lock)
	return listener.Close()
}
