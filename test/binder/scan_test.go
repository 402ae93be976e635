package binder

import (
	"context"
	"errors"
	"fmt"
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

func TestAScansBindingGivesItsOwnEventsAndNeverTheUploadersKey(t *testing.T) {
	t.Parallel()
	s := newSpace(t)
	s.AddYAML(t, harness.ReleaseNamespace, "{apiVersion: v1, kind: Secret, metadata: {name: uploader}, stringData: {AWS_SECRET_ACCESS_KEY: writes}}")
	s.add("v1", "Secret", "copy", "stringData: {secret-access-key: \"writes\\n\"}")
	s.add("v1", "Secret", "reader", "stringData: {AWS_ACCESS_KEY_ID: id, AWS_SECRET_ACCESS_KEY: reads}")
	scan := s.add("kusari.dev/v1alpha1", "NamespaceScan", "my.scan, annotations: {service.binding/a: 'path={.metadata.name}'}", `spec: {target: {namespaces: [a]}, schedule: {interval: 1h},
  scanFormat: cyclonedx-json, output: {type: s3, s3: {bucket: sboms, pathPrefix: /a/, region: r, endpoint: s3.test, credentialsSecretName: uploader}}}`)
	request := s.request("feed", "backingServiceSelectors: [{kind: NamespaceScan, resourceRef: my.scan, envVarPrefix: ''}]")
	s.fails(request, "NoBindingData", "consumerSecretName")
	for output, want := range map[string][2]string{
		"consumerSecretName: uploader, secretsFrom: null": {"NoBindingData", "not in this namespace"},
		"consumerSecretName: copy, secretsFrom: null":     {"NotPermitted", "uploader's credentials"},
	} {
		testenv.Check(t, s.Merge(t, scan, "output: {"+output+"}"))
		s.fails(request, want[0], want[1])
	}
	testenv.Check(t, s.Merge(t, scan, "output: {consumerSecretName: reader}"))
	s.ready(request)
	values := s.Secret(t, s.namespace, "feed")
	if values["LOCATION"] != "s3://sboms/a" || values["ENDPOINT"] != "https://s3.test" || values["SECRET_ACCESS_KEY"] != "reads" || values["A"] != "" || strings.Contains(fmt.Sprint(values), "writes") {
		t.Errorf("it gives %v", values)
	}

	admin := testenv.Must(cluster.ConnectNATS(natsd.Admin))(t)
	defer admin.Close()
	all, own := testenv.Must(jetstream.New(admin))(t), messages.ScanCompleted.Subject(messages.DefaultPrefix, s.namespace, "my.scan")
	testenv.Must(all.CreateStream(t.Context(), jetstream.StreamConfig{Name: values["NATS_STREAM"], Subjects: []string{messages.EventSubjects(messages.DefaultPrefix)}}))(t)
	testenv.Must(all.Publish(t.Context(), messages.ScanCompleted.Subject(messages.DefaultPrefix, "other", "my.scan"), nil))(t)
	testenv.Must(all.Publish(t.Context(), own, nil))(t)

	violations := make(chan error, 10)
	connect := func(user string) (*nats.Conn, error) {
		return nats.Connect(values["NATS_URL"], nats.UserInfo(user, values["NATS_PASSWORD"]), nats.CustomInboxPrefix(values["NATS_INBOX"]),
			nats.RootCAs(filepath.Join(cluster.Dir, "ca.crt")), nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { violations <- err }))
	}
	conn := testenv.Must(connect(values["NATS_USER"]))(t)
	defer conn.Close()
	js := testenv.Must(jetstream.New(conn))(t)
	consumer := testenv.Must(js.CreateOrUpdateConsumer(t.Context(), values["NATS_STREAM"], jetstream.ConsumerConfig{Durable: values["NATS_CONSUMER"], FilterSubject: values["NATS_SUBJECT"]}))(t)
	if event := testenv.Must(consumer.Next())(t); event.Subject() != own || event.DoubleAck(t.Context()) != nil {
		t.Errorf("got %s", event.Subject())
	}

	wide := "$JS.API.CONSUMER.CREATE." + values["NATS_STREAM"] + "." + values["NATS_CONSUMER"]
	for _, subject := range []string{own, wide, wide + "." + messages.AnyEvent.Subject(messages.DefaultPrefix, "*", "*")} {
		testenv.Check(t, conn.Publish(subject, nil))
		select {
		case <-violations:
		case <-time.After(testenv.Timeout):
			t.Errorf("it may publish to %s", subject)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Timeout)
	defer cancel()
	unfiltered := fmt.Sprintf(`{"stream_name":%q,"config":{"durable_name":%q,"ack_policy":"explicit"}}`, values["NATS_STREAM"], values["NATS_CONSUMER"])
	if answer := testenv.Must(conn.RequestWithContext(ctx, wide+"."+values["NATS_SUBJECT"], []byte(unfiltered)))(t); !strings.Contains(string(answer.Data), `"error"`) {
		t.Errorf("it may drop its filter: %s", answer.Data)
	}
	if _, err := connect(strings.Replace(values["NATS_USER"], "my.scan", "theirs", 1)); err == nil {
		t.Error("its password opens another scan")
	}
	testenv.Check(t, s.Merge(t, request, db))
	testenv.Eventually(t, func() error {
		late, err := connect(values["NATS_USER"])
		if late.Close(); err == nil {
			return errors.New("the login outlives the binding's use of the scan")
		}
		return nil
	})
}
