// Package tracing follows one image through one run. Messages carry state and are published again at
// will, so no context travels with them: each service derives the same trace from what it works on.
package tracing

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"k8s.io/apimachinery/pkg/types"
)

// Options leave tracing off while Endpoint is empty.
type Options struct {
	Endpoint string
	Ratio    float64
}

// tracer is set once, before any controller starts.
var tracer trace.Tracer

// Enabled reports whether spans go anywhere.
func Enabled() bool { return tracer != nil }

// CollectorURL returns where a collector takes a signal, such as traces.
func CollectorURL(text, signal string) (string, error) {
	endpoint, err := url.Parse(strings.TrimRight(text, "/"))
	if err != nil || endpoint.Host == "" || endpoint.User != nil || !strings.HasPrefix(endpoint.Scheme, "http") {
		return "", errors.New("--otlp-endpoint is not a URL without a login: write one such as http://collector.monitoring:4318")
	} else if base, standard := strings.CutSuffix(endpoint.Path, "/v1/traces"); standard || base == "" {
		endpoint.Path = base + "/v1/" + signal
	}
	return endpoint.String(), nil
}

// Start returns a function that sends what is left.
func Start(ctx context.Context, options Options, service string, log logr.Logger) (flush func(), err error) {
	if options.Endpoint == "" {
		return func() {}, nil
	}
	endpoint, err := CollectorURL(options.Endpoint, "traces")
	if err != nil {
		return nil, err
	}
	exporter, err := otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(endpoint))
	if err != nil {
		return nil, err
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Error(err, "Could not send traces") }))
	// The sampler reads only the trace ID, so every service keeps the same traces.
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithSampler(sdk.TraceIDRatioBased(options.Ratio)), sdk.WithIDGenerator(derived{}),
		sdk.WithResource(resource.NewSchemaless(attribute.String("service.name", service))))
	tracer = provider.Tracer("stocktake")
	return func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
		defer cancel()
		_ = provider.Shutdown(ctx) // the handler above has logged any cause
	}, nil
}

// Trace is that of one image in one run or, with no Key, of the run itself.
type Trace struct {
	Scan types.UID
	Run  int64
	Key  string
}

func (t Trace) root() trace.SpanContext {
	sum := sha256.Sum256(fmt.Appendln(nil, t.Scan, t.Run, t.Key))
	return trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID(sum[:16]), SpanID: trace.SpanID(sum[16:24]), Remote: true})
}

// Root records the trace's first span, from start until now. An image's links to its run's.
func (t Trace) Root(name string, start time.Time, attributes ...attribute.KeyValue) {
	if !Enabled() {
		return
	}
	options := []trace.SpanStartOption{trace.WithTimestamp(start), trace.WithAttributes(append(attributes, attribute.Int64("stocktake.run", t.Run))...)}
	if t.Key != "" {
		options = append(options, trace.WithLinks(trace.Link{SpanContext: Trace{Scan: t.Scan, Run: t.Run}.root()}))
	}
	_, span := tracer.Start(context.WithValue(context.Background(), derived{}, t.root()), name, options...)
	span.End()
}

// Span records a step below the root. failure is empty for one that succeeded.
func (t Trace) Span(name string, start, end time.Time, failure string, attributes ...attribute.KeyValue) {
	if !Enabled() {
		return
	}
	_, span := tracer.Start(trace.ContextWithSpanContext(context.Background(), t.root()), name, trace.WithTimestamp(start), trace.WithAttributes(attributes...))
	if failure != "" {
		span.SetStatus(codes.Error, failure)
	}
	span.End(trace.WithTimestamp(end))
}

// derived gives a root span the IDs that other services expect of it.
type derived struct{}

func (derived) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	root, _ := ctx.Value(derived{}).(trace.SpanContext)
	return root.TraceID(), root.SpanID()
}

func (derived) NewSpanID(context.Context, trace.TraceID) (id trace.SpanID) {
	_, _ = rand.Read(id[:]) // it never fails
	return id
}
