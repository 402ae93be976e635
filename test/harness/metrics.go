package harness

import (
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Metrics are the samples of one or more scrapes.
type Metrics []*model.Sample

// ParseMetrics parses Prometheus's text format. A histogram becomes its _bucket, _sum and _count samples.
func ParseMetrics(text string) (Metrics, error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, slices.Collect(maps.Values(families))...)
	return Metrics(samples), err
}

// Select returns the samples of a metric that have the given labels, which alternate between name and value.
func (m Metrics) Select(name string, labels ...string) Metrics {
	labels = append([]string{model.MetricNameLabel, name}, labels...)
	return slices.DeleteFunc(slices.Clone(m), func(sample *model.Sample) bool {
		for pair := range slices.Chunk(labels, 2) {
			if string(sample.Metric[model.LabelName(pair[0])]) != pair[1] {
				return true
			}
		}
		return false
	})
}

// Sum adds up the samples' values.
func (m Metrics) Sum() (sum float64) {
	for _, sample := range m {
		sum += float64(sample.Value)
	}
	return sum
}
