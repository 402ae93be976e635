package cluster

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	typed "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"
)

// forwardedConn is a connection that ends its port-forward when it is closed.
type forwardedConn struct {
	net.Conn
	stopForwarding context.CancelFunc
}

func (f forwardedConn) Close() error {
	defer f.stopForwarding()
	return f.Conn.Close()
}

// dial connects to a port of one of a component's ready pods. Every connection gets a new port-forward, so a
// reconnect finds the new pod after a restart.
func (c *Cluster) dial(ctx context.Context, component string, port int) (net.Conn, error) {
	pods, err := c.Pods(ctx, component)
	if err != nil {
		return nil, err
	}
	ready := slices.IndexFunc(pods, IsPodReady)
	if ready < 0 {
		return nil, fmt.Errorf("no %s pod is ready; kubectl sbom doctor says why", component)
	}
	pod := &pods[ready]

	dialer, err := c.portForwardDialer(pod)
	if err != nil {
		return nil, err
	}

	// The connection is reused, so the port-forward must outlive the request that opened it.
	forwardCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
	conn, err := forwardAndDial(ctx, forwardCtx, dialer, port)
	if err != nil {
		stop()
		return nil, fmt.Errorf("forwarding a port to %s: %w", pod.Name, err)
	}
	return forwardedConn{Conn: conn, stopForwarding: stop}, nil
}

// forwardAndDial forwards a free local port until forwardCtx ends, and connects to it. ctx bounds only the setup.
func forwardAndDial(ctx, forwardCtx context.Context, dialer httpstream.Dialer, port int) (net.Conn, error) {
	listening := make(chan struct{})
	forwarder, err := portforward.NewOnAddressesForStreamingWithContext(
		forwardCtx, dialer, []string{"127.0.0.1"}, []string{fmt.Sprint("0:", port)}, listening, io.Discard, io.Discard)
	if err != nil {
		return nil, err
	}

	ended := make(chan error, 1)
	go func() { ended <- forwarder.ForwardPorts() }()
	select {
	case <-listening:
	case err = <-ended:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return nil, err
	}

	ports, err := forwarder.GetPorts()
	if err != nil {
		return nil, err
	}
	return new(net.Dialer).DialContext(ctx, "tcp", fmt.Sprint("127.0.0.1:", ports[0].Local))
}

// portForwardDialer returns a dialer that tries WebSockets and falls back to SPDY, as kubectl does.
func (c *Cluster) portForwardDialer(pod *corev1.Pod) (httpstream.Dialer, error) {
	core, err := typed.NewForConfig(c.config)
	if err != nil {
		return nil, err
	}
	request := core.RESTClient().Post().Resource("pods").Namespace(pod.Namespace).Name(pod.Name)
	endpoint := request.SubResource("portforward").URL()

	transport, upgrader, err := spdy.RoundTripperFor(c.config)
	if err != nil {
		return nil, err
	}
	spdyDialer := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, endpoint)

	websocketDialer, err := portforward.NewSPDYOverWebsocketDialerForStreaming(endpoint, c.config)
	if err != nil {
		return nil, err
	}
	alwaysFallBack := func(error) bool { return true }
	return portforward.NewFallbackDialerForStreaming(websocketDialer, spdyDialer, alwaysFallBack), nil
}
