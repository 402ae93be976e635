package binder

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/natsd"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

// reader is a binding of a scan, with an open connection and a durable consumer.
type reader struct {
	request  *unstructured.Unstructured
	conn     *nats.Conn
	consumer jetstream.Consumer
}

func (f fixture) addReader(name string) reader {
	request := f.addRequest(name, usesScan)
	f.awaitReady(request)
	s := newSubscriber(f.Secret(f.T, f.namespace, name))

	r := reader{request: request}
	testenv.Eventually(f.T, func() (err error) {
		r.conn, err = s.connect(s.username)
		return err
	})
	f.Cleanup(r.conn.Close)

	js := testenv.Must(jetstream.New(r.conn))(f.T)
	config := jetstream.ConsumerConfig{Durable: s.consumer, FilterSubject: s.subject, AckWait: time.Second}
	testenv.Eventually(f.T, func() (err error) {
		r.consumer, err = js.CreateOrUpdateConsumer(f.Context(), s.stream, config)
		return err
	})
	return r
}

// restartBinder runs the binder with more flags until the test ends.
func restartBinder(t *testing.T, flags ...string) {
	original := cluster.Services["binder"]
	replacement := original.Standby(flags...)
	testenv.Check(t, errors.Join(original.Stop(), replacement.Start()))
	t.Cleanup(func() {
		testenv.Check(t, errors.Join(replacement.Stop(), original.Start()))
		testenv.Eventually(t, func() error { return original.Probe("/readyz") })
	})
	testenv.Eventually(t, func() error { return replacement.Probe("/readyz") })
}

func TestABindingThatEndsLosesItsNATSConnectionAndConsumer(t *testing.T) {
	restartBinder(t, "--nats-connection-lifetime=3s")
	f := newFixture(t)
	f.add("kusari.dev/v1alpha1", "NamespaceScan", scanName, pvcScanSpec)
	streamName := messages.EventStream(messages.DefaultPrefix)
	createStreamWithEvents(t, streamName)

	admin := testenv.Must(cluster.ConnectNATS(natsd.Admin))(t)
	defer admin.Close()
	js := testenv.Must(jetstream.New(admin))(t)
	unrelated := testenv.Must(js.CreateConsumer(t.Context(), streamName,
		jetstream.ConsumerConfig{Durable: "binding-of-someone-else"}))(t)

	kept := f.addReader("kept")
	deleted := f.addReader("deleted")
	terminating := f.addReader("terminating")
	repointed := f.addReader("repointed")

	f.Remove(t, deleted.request)
	f.Edit(t, terminating.request, func() {
		terminating.request.SetFinalizers(append(terminating.request.GetFinalizers(), "example.com/hold"))
	})
	f.Remove(t, terminating.request)
	testenv.Check(t, f.Merge(t, repointed.request, requestUsesDB))

	for _, r := range []reader{deleted, terminating, repointed} {
		testenv.Eventually(t, func() error {
			_, err := js.Consumer(t.Context(), streamName, r.consumer.CachedInfo().Name)
			consumerGone := errors.Is(err, jetstream.ErrConsumerNotFound)
			if !r.conn.IsClosed() || !consumerGone {
				return fmt.Errorf("%s: connection %s, consumer gone: %t", r.request.GetName(), r.conn.Status(), consumerGone)
			}
			return nil
		})
	}

	// The other consumers stay, and a client with the default options reconnects and reads on.
	testenv.Must(unrelated.Info(t.Context()))(t)
	subject := messages.ScanCompleted.Subject(messages.DefaultPrefix, f.namespace, scanName)
	testenv.Must(js.Publish(t.Context(), subject, nil))(t)
	testenv.Eventually(t, func() error {
		_, err := kept.consumer.Next(jetstream.FetchMaxWait(time.Second))
		return err
	})
}

func TestADeselectedWorkloadIsUnboundWhileTheServiceIsMissing(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	original := f.snapshot(f.addDeployment("unbound", ""))
	leaving := f.addDeployment("leaving", "tier: web")
	staying := f.addDeployment("staying", "tier: web")
	request := f.addRequest("vars", requestUsesDB+", applicationSelector: {matchLabels: {tier: web}}")
	binding := f.addBinding("files",
		bindingUsesDB+", workload: {apiVersion: apps/v1, kind: Deployment, selector: {matchLabels: {tier: web}}}")
	bindings := []*unstructured.Unstructured{request, binding}
	f.awaitReady(bindings...)
	bound := f.snapshot(staying)

	f.kubectl("delete secret db")
	for _, b := range bindings {
		f.awaitNotReady(b, "ServiceNotFound", "Secret db")
	}

	f.Edit(t, leaving, func() { leaving.SetLabels(nil) })
	f.awaitSnapshot(leaving, original)
	f.awaitValues(request, ".status.applications[*].name", "staying")
	f.awaitSnapshot(staying, bound)

	// Selecting another kind unbinds too, and so does deleting a binding.
	testenv.Check(t, f.Merge(t, request, "applicationSelector: {resource: statefulsets}"))
	f.awaitValues(staying, allContainers+envFromSecrets)
	f.unbind(binding, staying, original)
}
