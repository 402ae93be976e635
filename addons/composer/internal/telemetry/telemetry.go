// Package telemetry has the composer's OpenTelemetry metrics. They are on /metrics, and go to a collector if there is one.
package telemetry

import (
	"context"
	"errors"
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

// Metrics is a manager's runnable, which sends what is left as it stops.
type Metrics struct {
	provider               *sdk.MeterProvider
	reconciles, operations metric.Float64Histogram
}

// New takes the URL of an OTLP/HTTP collector, or none.
func New(ctx context.Context, endpoint string) (*Metrics, error) {
	scraped, err := prometheus.New(prometheus.WithRegisterer(metrics.Registry), prometheus.WithoutScopeInfo(), prometheus.WithoutTargetInfo())
	if err != nil {
		return nil, err
	}
	options := []sdk.Option{sdk.WithReader(scraped), sdk.WithResource(resource.NewSchemaless(attribute.String("service.name", v1alpha1.Manager)))}
	if endpoint != "" {
		address, err := tracing.CollectorURL(endpoint, "metrics")
		if err != nil {
			return nil, err
		}
		pushed, err := otlpmetrichttp.New(ctx, otlpmetrichttp.WithEndpointURL(address))
		if err != nil {
			return nil, err
		}
		options = append(options, sdk.WithReader(sdk.NewPeriodicReader(pushed)))
	}
	m := &Metrics{provider: sdk.NewMeterProvider(options...)}
	histogram := func(name, description string) metric.Float64Histogram {
		made, failed := m.provider.Meter("stocktake").Float64Histogram(name, metric.WithDescription(description), metric.WithUnit("s"),
			metric.WithExplicitBucketBoundaries(0.01, 0.05, 0.25, 1, 5, 30, 300))
		err = errors.Join(err, failed)
		return made
	}
	m.reconciles = histogram("stocktake.composer.reconcile.duration", "Reconciles of definitions and instances.")
	m.operations = histogram("stocktake.composer.helm.duration", "Installs, upgrades, repairs and uninstalls.")
	return m, err
}

// Start implements manager.Runnable.
func (m *Metrics) Start(ctx context.Context) error {
	<-ctx.Done()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	_ = m.provider.Shutdown(ctx) // a collector that is away is no reason to fail
	return nil
}

// Reconcile starts timing one, and returns the function that ends it.
func (m *Metrics) Reconcile(ctx context.Context, kind string) func(error) {
	return start(ctx, m.reconciles, attribute.String("kind", kind))
}

// Operation is Reconcile for something that is done to a release.
func (m *Metrics) Operation(ctx context.Context, kind, operation string) func(error) {
	return start(ctx, m.operations, attribute.String("kind", kind), attribute.String("operation", operation))
}

func start(ctx context.Context, histogram metric.Float64Histogram, attributes ...attribute.KeyValue) func(error) {
	started := time.Now()
	return func(err error) {
		result := "success"
		if err != nil {
			result = "failure"
		}
		histogram.Record(ctx, time.Since(started).Seconds(), metric.WithAttributes(append(attributes, attribute.String("result", result))...))
	}
}
