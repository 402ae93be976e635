package testenv

import (
	"net"
	"testing"
)

// The kernel's own choice repeats within a few hundred.
func TestNoAddressIsHandedOutTwice(t *testing.T) {
	seen := map[string]bool{}
	for range 600 {
		address := Must(FreeAddress())(t)
		if seen[address] {
			t.Fatalf("%s came twice", address)
		}
		seen[address] = true
		Check(t, Must(net.Listen("tcp", address))(t).Close())
	}
}

func TestAPortInUseIsPassedOver(t *testing.T) {
	listener := Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer listener.Close()
	if claim(listener.Addr().(*net.TCPAddr).Port) == nil {
		t.Error("it was claimed")
	}
}
