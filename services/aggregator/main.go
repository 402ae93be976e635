// Command aggregator is the only writer of NamespaceScan status and of ImageScans.
package main

import (
	"context"
	"time"

	"github.com/spf13/pflag"

	"github.com/stocktake-k8s/stocktake/internal/app"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
	"github.com/stocktake-k8s/stocktake/services/aggregator/internal/aggregate"
	"github.com/stocktake-k8s/stocktake/services/aggregator/internal/record"
)

func main() {
	var policy record.Policy
	app.Service{
		Name:      "aggregator",
		Summary:   "The aggregator records runs and results in NamespaceScan status and in ImageScans.",
		Follows:   []messages.Kind{messages.KindScan, messages.KindImage, messages.KindFire, messages.KindJob, messages.KindDispatch},
		Announces: true,
		Sharded:   true,
		Cache:     aggregate.Cache,
		Flags: func(flags *pflag.FlagSet) {
			flags.DurationVar(&policy.Backoff.First, "retry-after", time.Minute, "the wait before a failed image is tried again; it doubles each time")
			flags.DurationVar(&policy.Backoff.Max, "retry-max", 6*time.Hour, "the longest such wait")
			flags.DurationVar(&policy.Expiry, "record-expiry", 72*time.Hour, "how long an ImageScan is kept after its image leaves the scope")
		},
		Setup: func(ctx context.Context, a *app.App) error { return aggregate.Setup(ctx, a, policy) },
	}.Main()
}
