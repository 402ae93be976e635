// Package telemetry defines the composer's OpenTelemetry metrics. They are served on /metrics,
// and are also pushed to a collector if one is configured.
package telemetry

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/metric"
	sdk "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/internal/runtime/tracing"
)

const flushTimeout = 3 * time.Second

// Metrics records durations. Add it to the manager, so that it flushes to the collector at shutdown.
type Metrics struct {
	provider   *sdk.MeterProvider
	reconciles metric.Float64Histogram
	operations metric.Float64Histogram
}

// New registers the metrics. endpoint is the URL of an OTLP/HTTP collector, and may be empty.
func New(ctx context.Context, endpoint string) (*Metrics, error) {
	provider, err := newProvider(ctx, endpoint)
	if err != nil {
		return nil, err
	}
	meter := provider.Meter("stocktake")

	reconciles, err := newHistogram(meter, "stocktake.composer.reconcile.duration",
		"Reconciles of definitions and instances.")
	if err != nil {
		return nil, err
	}
	operations, err := newHistogram(meter, "stocktake.composer.helm.duration",
		"Installs, upgrades, repairs and uninstalls.")
	if err != nil {
		return nil, err
	}
	return &Metrics{provider: provider, reconciles: reconciles, operations: operations}, nil
}

func newProvider(ctx context.Context, endpoint string) (*sdk.MeterProvider, error) {
	prometheusReader, err := prometheus.New(
		prometheus.WithRegisterer(metrics.Registry), prometheus.WithoutScopeInfo(), prometheus.WithoutTargetInfo())
	if err != nil {
		return nil, err
	}
	options := []sdk.Option{
		sdk.WithReader(prometheusReader),
		sdk.WithResource(resource.NewSchemaless(attribute.String("service.name", v1alpha1.Manager))),
	}

	if endpoint != "" {
		address, err := tracing.CollectorURL(endpoint, "metrics")
		if err != nil {
			return nil, err
		}
		exporter, err := otlpmetrichttp.New(ctx, otlpmetrichttp.WithEndpointURL(address))
		if err != nil {
			return nil, err
		}
		options = append(options, sdk.WithReader(sdk.NewPeriodicReader(exporter)))
	}
	return sdk.NewMeterProvider(options...), nil
}

func newHistogram(meter metric.Meter, name, description string) (metric.Float64Histogram, error) {
	return meter.Float64Histogram(name,
		metric.WithDescription(description),
		metric.WithUnit("s"),
		metric.WithExplicitBucketBoundaries(0.01, 0.05, 0.25, 1, 5, 30, 300))
}

// Start implements manager.Runnable. It waits for shutdown, and then flushes the metrics.
func (m *Metrics) Start(ctx context.Context) error {
	<-ctx.Done()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
	defer cancel()

	// An unreachable collector must not make the composer exit with an error.
	_ = m.provider.Shutdown(ctx)
	return nil
}

// StartReconcile starts timing a reconcile. Call the returned function with the outcome.
func (m *Metrics) StartReconcile(ctx context.Context, kind string) func(error) {
	return startTimer(ctx, m.reconciles, attribute.String("kind", kind))
}

// StartOperation starts timing an install, upgrade, repair or uninstall. Call the returned function with the outcome.
func (m *Metrics) StartOperation(ctx context.Context, kind, operation string) func(error) {
	return startTimer(ctx, m.operations, attribute.String("kind", kind), attribute.String("operation", operation))
}

func startTimer(ctx context.Context, histogram metric.Float64Histogram, attributes ...attribute.KeyValue) func(error) {
	started := time.Now()
	return func(err error) {
		result := attribute.String("result", "success")
		if err != nil {
			result = attribute.String("result", "failure")
		}
		histogram.Record(ctx, time.Since(started).Seconds(), metric.WithAttributes(append(attributes, result)...))
	}
}
