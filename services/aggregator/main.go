// Command aggregator is the only writer of NamespaceScan status, ImageScans and WorkloadSlices.
package main

import (
	"context"
	"time"

	"github.com/spf13/pflag"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/runtime/service"
	"github.com/stocktake-k8s/stocktake/services/aggregator/internal/aggregate"
)

func main() {
	var settings aggregate.Settings
	service.Program{
		Name:            "aggregator",
		Summary:         "The aggregator records runs and results in NamespaceScan status and in ImageScans.",
		Subscribes:      []statemsg.Kind{statemsg.KindScan, statemsg.KindImage, statemsg.KindWorkloadSlice, statemsg.KindRunRequest, statemsg.KindJob, statemsg.KindDispatchStatus},
		PublishesEvents: true,
		Sharded:         true,
		Cache:           aggregate.Cache,
		Flags: func(flags *pflag.FlagSet) {
			flags.DurationVar(&settings.Backoff.First, "retry-after", time.Minute, "the wait before a failed image is tried again; it doubles each time")
			flags.DurationVar(&settings.Backoff.Max, "retry-max", 6*time.Hour, "the longest such wait")
			flags.DurationVar(&settings.Expiry, "record-expiry", 72*time.Hour, "how long an ImageScan is kept after its image leaves the scope")
			flags.DurationVar(&settings.StaleAfter, "stale-after", 40*time.Second, "how long a status is believed after the watcher last confirmed it")
			flags.StringVar(&settings.ScannerImage, "scanner-image", "", "the dispatcher's --scanner-image; IfChanged keeps only the SBOMs of that `image`")
		},
		Setup: func(ctx context.Context, a *service.Service) error { return aggregate.Setup(ctx, a, settings) },
	}.Main()
}
