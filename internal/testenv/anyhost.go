package testenv

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
)

// AnyHost is a stand-in for DNS. It returns a transport that sends the requests for every host, with
// or without TLS, to one handler on loopback.
func AnyHost(t testing.TB, handler http.Handler) *http.Transport {
	plain, secure := httptest.NewServer(handler), httptest.NewTLSServer(handler)
	t.Cleanup(plain.Close)
	t.Cleanup(secure.Close)
	trusted := secure.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
	trusted.ServerName = "example.com"
	return &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("tcp", plain.Listener.Addr().String())
		},
		DialTLSContext: func(context.Context, string, string) (net.Conn, error) {
			return tls.Dial("tcp", secure.Listener.Addr().String(), trusted)
		},
	}
}
