// Package tracing records an OpenTelemetry trace for each image in each run. Bus messages hold state and may be
// republished at any time, so they carry no trace context. Instead, every service derives the same trace ID from the
// scan, the run and the image.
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

const flushTimeout = 3 * time.Second

// Options configure tracing.
type Options struct {
	// Endpoint is the URL of an OTLP/HTTP collector. Tracing is disabled if it is empty.
	Endpoint string
	// Ratio is the fraction of traces that are sampled.
	Ratio float64
}

// tracer is set once, before any controller starts.
var tracer trace.Tracer

// Enabled reports whether spans are exported.
func Enabled() bool { return tracer != nil }

// CollectorURL returns the URL to which a signal, such as "traces" or "metrics", is sent. It uses the standard OTLP
// path if the endpoint has no path or ends with /v1/traces, and leaves any other path unchanged.
func CollectorURL(endpoint, signal string) (string, error) {
	parsed, err := url.Parse(strings.TrimRight(endpoint, "/"))
	if err != nil || parsed.Host == "" || parsed.User != nil || !strings.HasPrefix(parsed.Scheme, "http") {
		return "", errors.New("--otlp-endpoint must be an HTTP or HTTPS URL without credentials, " +
			"such as http://collector.monitoring:4318")
	}

	basePath, hasStandardPath := strings.CutSuffix(parsed.Path, "/v1/traces")
	if hasStandardPath || basePath == "" {
		parsed.Path = basePath + "/v1/" + signal
	}
	return parsed.String(), nil
}

// Start begins exporting spans. Call flush before the process exits, to send the spans that are still buffered.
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
	provider := sdk.NewTracerProvider(
		sdk.WithBatcher(exporter),
		// This sampler decides by the trace ID alone, so every service samples the same traces.
		sdk.WithSampler(sdk.TraceIDRatioBased(options.Ratio)),
		sdk.WithIDGenerator(idGenerator{}),
		sdk.WithResource(resource.NewSchemaless(attribute.String("service.name", service))),
	)
	tracer = provider.Tracer("stocktake")

	return func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
		defer cancel()
		_ = provider.Shutdown(ctx) // The error handler has already logged any export failure.
	}, nil
}

// Trace identifies the trace of one image in one run.
type Trace struct {
	Scan types.UID
	Run  int64
	// Key is the image's key. It is empty for the trace of the run itself.
	Key string
}

// rootSpanContext derives the IDs of the trace and of its root span.
func (t Trace) rootSpanContext() trace.SpanContext {
	sum := sha256.Sum256(fmt.Appendln(nil, t.Scan, t.Run, t.Key))
	return trace.NewSpanContext(trace.SpanContextConfig{
		TraceID: trace.TraceID(sum[:16]),
		SpanID:  trace.SpanID(sum[16:24]),
		Remote:  true,
	})
}

// Root records the trace's root span, from start until now. An image's root span links to the root span of its run.
func (t Trace) Root(name string, start time.Time, attributes ...attribute.KeyValue) {
	if !Enabled() {
		return
	}

	attributes = append(attributes, attribute.Int64("stocktake.run", t.Run))
	options := []trace.SpanStartOption{trace.WithTimestamp(start), trace.WithAttributes(attributes...)}
	if t.Key != "" {
		run := Trace{Scan: t.Scan, Run: t.Run}
		options = append(options, trace.WithLinks(trace.Link{SpanContext: run.rootSpanContext()}))
	}

	ctx := context.WithValue(context.Background(), rootIDsKey{}, t.rootSpanContext())
	_, span := tracer.Start(ctx, name, options...)
	span.End()
}

// Span records a child of the root span. failure is empty if the step succeeded.
func (t Trace) Span(name string, start, end time.Time, failure string, attributes ...attribute.KeyValue) {
	if !Enabled() {
		return
	}

	ctx := trace.ContextWithSpanContext(context.Background(), t.rootSpanContext())
	_, span := tracer.Start(ctx, name, trace.WithTimestamp(start), trace.WithAttributes(attributes...))
	if failure != "" {
		span.SetStatus(codes.Error, failure)
	}
	span.End(trace.WithTimestamp(end))
}

// rootIDsKey is the context key under which Root passes the derived IDs to idGenerator.
type rootIDsKey struct{}

// idGenerator gives a root span its derived IDs, which other services use as their spans' parent.
// Other spans get random IDs.
type idGenerator struct{}

func (idGenerator) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	root, _ := ctx.Value(rootIDsKey{}).(trace.SpanContext)
	return root.TraceID(), root.SpanID()
}

func (idGenerator) NewSpanID(context.Context, trace.TraceID) trace.SpanID {
	var id trace.SpanID
	_, _ = rand.Read(id[:]) // crypto/rand never returns an error.
	return id
}
