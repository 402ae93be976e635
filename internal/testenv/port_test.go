package testenv

import (
	"net"
	"testing"
)

// A listener on port 0 would be given the same port again within a few hundred calls.
func TestFreeAddressNeverRepeats(t *testing.T) {
	seen := map[string]bool{}
	for range 600 {
		address := Must(FreeAddress())(t)
		if seen[address] {
			t.Fatalf("%s was returned twice", address)
		}
		seen[address] = true
		Check(t, Must(net.Listen("tcp", address))(t).Close())
	}
}

func TestAPortInUseIsNotReserved(t *testing.T) {
	listener := Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer listener.Close()
	if reservePort(listener.Addr().(*net.TCPAddr).Port) == nil {
		t.Error("a port that is in use was reserved")
	}
}
