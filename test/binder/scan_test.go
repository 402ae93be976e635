package binder

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/natsd"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

const (
	scanName    = "my.scan"
	uploaderKey = "uploader-secret-key"
	usesScan    = "backingServiceSelectors: [{kind: NamespaceScan, resourceRef: " + scanName + ", envVarPrefix: ''}]"
)

const pvcScanSpec = `
spec:
  target: {namespaces: [a]}
  schedule: {interval: 1h}
  scanFormat: cyclonedx-json
  output: {type: pvc, pvc: {claimName: sboms}}`

func TestABindingOfAScanNeverExposesTheUploadersKey(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.AddYAML(t, harness.ReleaseNamespace,
		"{apiVersion: v1, kind: Secret, metadata: {name: uploader}, stringData: {AWS_SECRET_ACCESS_KEY: "+uploaderKey+"}}")
	f.add("v1", "Secret", "copy", `stringData: {secret-access-key: "`+uploaderKey+`\n"}`)
	f.add("v1", "Secret", "reader", "stringData: {AWS_ACCESS_KEY_ID: id, AWS_SECRET_ACCESS_KEY: reader-key}")

	const annotations = "annotations: {service.binding/annotated: 'path={.metadata.name}'}"
	scan := f.add("kusari.dev/v1alpha1", "NamespaceScan", scanName+", "+annotations, `
spec:
  target: {namespaces: [a]}
  schedule: {interval: 1h}
  scanFormat: cyclonedx-json
  output:
    type: s3
    s3: {bucket: sboms, pathPrefix: /a/, region: r, endpoint: s3.test, credentialsSecretName: uploader}`)
	setConsumerSecret := func(name string) {
		testenv.Check(t, f.Merge(t, scan, "output: {consumerSecretName: "+name+", secretsFrom: null}"))
	}

	request := f.addRequest("scan", usesScan)
	f.awaitNotReady(request, "NoBindingData", "consumerSecretName")
	setConsumerSecret("uploader")
	f.awaitNotReady(request, "NoBindingData", "not in this namespace")
	setConsumerSecret("copy")
	f.awaitNotReady(request, "NotPermitted", "uploader's credentials")
	setConsumerSecret("reader")
	f.awaitReady(request)

	values := f.Secret(t, f.namespace, "scan")
	for key, want := range map[string]string{
		"LOCATION":          "s3://sboms/a",
		"ENDPOINT":          "https://s3.test",
		"SECRET_ACCESS_KEY": "reader-key",
		"ANNOTATED":         "", // A scan's annotations are ignored.
	} {
		if values[key] != want {
			t.Errorf("got %s=%q, want %q", key, values[key], want)
		}
	}
	for key, value := range values {
		if strings.Contains(value, uploaderKey) {
			t.Errorf("%s contains the uploader's key", key)
		}
	}
}

func TestABindingsNATSCredentialsReadOnlyItsScansEvents(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.add("kusari.dev/v1alpha1", "NamespaceScan", scanName, pvcScanSpec)
	request := f.addRequest("events", usesScan)
	f.awaitReady(request)

	s := newSubscriber(f.Secret(t, f.namespace, "events"))
	scanSubject := messages.ScanCompleted.Subject(messages.DefaultPrefix, f.namespace, scanName)
	otherSubject := messages.ScanCompleted.Subject(messages.DefaultPrefix, "other", scanName)
	createStreamWithEvents(t, s.stream, otherSubject, scanSubject)

	conn := testenv.Must(s.connect(s.username))(t)
	defer conn.Close()
	s.checkFirstEvent(t, conn, scanSubject)

	allEvents := messages.AnyEvent.Subject(messages.DefaultPrefix, "*", "*")
	s.checkCannotPublish(t, conn, scanSubject)
	s.checkCannotPublish(t, conn, s.createConsumerSubject())
	s.checkCannotPublish(t, conn, s.createConsumerSubject()+"."+allEvents)
	s.checkCannotDropFilter(t, conn)

	if _, err := s.connect(strings.Replace(s.username, scanName, "other-scan", 1)); err == nil {
		t.Error("the password is accepted for another scan")
	}

	testenv.Check(t, f.Merge(t, request, requestUsesDB))
	testenv.Eventually(t, func() error {
		conn, err := s.connect(s.username)
		if err == nil {
			conn.Close()
			return errors.New("the credentials still work after the binding stopped using the scan")
		}
		return nil
	})
}

func createStreamWithEvents(t *testing.T, stream string, subjects ...string) {
	conn := testenv.Must(cluster.ConnectNATS(natsd.Admin))(t)
	defer conn.Close()
	js := testenv.Must(jetstream.New(conn))(t)

	config := jetstream.StreamConfig{Name: stream, Subjects: []string{messages.EventSubjects(messages.DefaultPrefix)}}
	testenv.Must(js.CreateStream(t.Context(), config))(t)
	for _, subject := range subjects {
		testenv.Must(js.Publish(t.Context(), subject, nil))(t)
	}
}

// subscriber is a NATS client that is configured from a binding's Secret.
type subscriber struct {
	url, username, password, inbox string
	stream, consumer, subject      string
	// violations receives the permission errors that NATS reports asynchronously.
	violations chan error
}

func newSubscriber(values map[string]string) subscriber {
	return subscriber{
		url:        values["NATS_URL"],
		username:   values["NATS_USER"],
		password:   values["NATS_PASSWORD"],
		inbox:      values["NATS_INBOX"],
		stream:     values["NATS_STREAM"],
		consumer:   values["NATS_CONSUMER"],
		subject:    values["NATS_SUBJECT"],
		violations: make(chan error, 100),
	}
}

func (s subscriber) connect(username string) (*nats.Conn, error) {
	return nats.Connect(s.url,
		nats.UserInfo(username, s.password),
		nats.CustomInboxPrefix(s.inbox),
		nats.RootCAs(filepath.Join(cluster.Dir, "ca.crt")),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { s.violations <- err }),
	)
}

// createConsumerSubject returns the JetStream API subject that creates the consumer without a subject filter.
func (s subscriber) createConsumerSubject() string {
	return "$JS.API.CONSUMER.CREATE." + s.stream + "." + s.consumer
}

func (s subscriber) checkFirstEvent(t *testing.T, conn *nats.Conn, wantSubject string) {
	t.Helper()
	js := testenv.Must(jetstream.New(conn))(t)
	config := jetstream.ConsumerConfig{Durable: s.consumer, FilterSubject: s.subject}
	consumer := testenv.Must(js.CreateOrUpdateConsumer(t.Context(), s.stream, config))(t)

	event := testenv.Must(consumer.Next())(t)
	if event.Subject() != wantSubject {
		t.Errorf("got an event on %s, want %s", event.Subject(), wantSubject)
	}
	testenv.Check(t, event.DoubleAck(t.Context()))
}

func (s subscriber) checkCannotPublish(t *testing.T, conn *nats.Conn, subject string) {
	t.Helper()
	testenv.Check(t, conn.Publish(subject, nil))
	select {
	case <-s.violations:
	case <-time.After(testenv.Timeout):
		t.Errorf("the subscriber may publish to %s", subject)
	}
}

// checkCannotDropFilter sends a consumer config without a filter to the API subject that the subscriber may use.
func (s subscriber) checkCannotDropFilter(t *testing.T, conn *nats.Conn) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Timeout)
	defer cancel()

	request := testenv.Must(json.Marshal(map[string]any{
		"stream_name": s.stream,
		"config":      map[string]string{"durable_name": s.consumer, "ack_policy": "explicit"},
	}))(t)
	reply := testenv.Must(conn.RequestWithContext(ctx, s.createConsumerSubject()+"."+s.subject, request))(t)

	var response struct{ Error *jetstream.APIError }
	testenv.Check(t, json.Unmarshal(reply.Data, &response))
	if response.Error == nil {
		t.Errorf("the subscriber may drop its consumer's filter: %s", reply.Data)
	}
}
