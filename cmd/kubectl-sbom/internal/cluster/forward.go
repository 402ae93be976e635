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
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Pods returns those of a component.
func (c *Cluster) Pods(ctx context.Context, component string) ([]corev1.Pod, error) {
	installation, err := c.Installation(ctx)
	if err != nil {
		return nil, err
	}
	var list corev1.PodList
	err = c.List(ctx, &list, client.InNamespace(installation.Namespace), Ours, client.MatchingLabels{ComponentLabel: component})
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil }), err
}

// Ready reports whether a pod is.
func Ready(pod corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
}

// forwarded is a connection with a port-forward of its own, so that the next one finds a new pod.
type forwarded struct {
	net.Conn
	stop context.CancelFunc
}

func (f forwarded) Close() error {
	defer f.stop()
	return f.Conn.Close()
}

// dial connects to a port of one of a component's pods.
func (c *Cluster) dial(ctx context.Context, component string, port int) (net.Conn, error) {
	pods, err := c.Pods(ctx, component)
	if err != nil {
		return nil, err
	}
	ready := slices.IndexFunc(pods, Ready)
	if ready < 0 {
		return nil, fmt.Errorf("no %s pod is ready; kubectl sbom doctor says why", component)
	}
	dialer, err := c.dialer(&pods[ready])
	if err != nil {
		return nil, err
	}
	// It outlives the request that caused it.
	forwarding, stop := context.WithCancel(context.WithoutCancel(ctx))
	listening, ended := make(chan struct{}), make(chan error, 1)
	forwarder, err := portforward.NewOnAddressesForStreamingWithContext(forwarding, dialer, []string{"127.0.0.1"}, []string{fmt.Sprint("0:", port)}, listening, io.Discard, io.Discard)
	if err == nil {
		go func() { ended <- forwarder.ForwardPorts() }()
		select {
		case <-listening:
		case err = <-ended:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	var conn net.Conn
	if err == nil {
		ports, _ := forwarder.GetPorts() // it is listening
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", fmt.Sprint("127.0.0.1:", ports[0].Local))
	}
	if err != nil {
		stop()
		return nil, fmt.Errorf("forwarding a port to %s: %w", pods[ready].Name, err)
	}
	return forwarded{conn, stop}, nil
}

// dialer tries WebSockets and then SPDY, as kubectl does.
func (c *Cluster) dialer(pod *corev1.Pod) (httpstream.Dialer, error) {
	core, err := typed.NewForConfig(c.config)
	if err != nil {
		return nil, err
	}
	url := core.RESTClient().Post().Resource("pods").Namespace(pod.Namespace).Name(pod.Name).SubResource("portforward").URL()
	transport, upgrader, err := spdy.RoundTripperFor(c.config)
	if err != nil {
		return nil, err
	}
	tunnel, err := portforward.NewSPDYOverWebsocketDialerForStreaming(url, c.config)
	if err != nil {
		return nil, err
	}
	return portforward.NewFallbackDialerForStreaming(tunnel, spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, url), func(error) bool { return true }), nil
}
