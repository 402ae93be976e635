// Command aggregator copies the state stream into Kubernetes. It is the only writer of NamespaceScan status,
// ImageScans and WorkloadSlices.
//
// Package aggregate holds the controller. It asks package imagescan which ImageScans to write, package status
// what the NamespaceScan's status should be, and package events which public events report those writes.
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
		Name:    "aggregator",
		Summary: "The aggregator writes runs and results to NamespaceScan status and to ImageScans.",
		Subscribes: []statemsg.Kind{
			statemsg.KindScan,
			statemsg.KindImage,
			statemsg.KindWorkloadSlice,
			statemsg.KindRunRequest,
			statemsg.KindJob,
			statemsg.KindDispatchStatus,
		},
		PublishesEvents: true,
		Sharded:         true,
		Cache:           aggregate.Cache,
		Flags:           func(flags *pflag.FlagSet) { addFlags(flags, &settings) },
		Setup: func(ctx context.Context, svc *service.Service) error {
			return aggregate.Setup(ctx, svc, settings)
		},
	}.Main()
}

func addFlags(flags *pflag.FlagSet, settings *aggregate.Settings) {
	flags.DurationVar(&settings.Backoff.First, "retry-after", time.Minute,
		"the wait before a failed image is tried again; it doubles each time")
	flags.DurationVar(&settings.Backoff.Max, "retry-max", 6*time.Hour,
		"the longest wait before a failed image is tried again")
	flags.DurationVar(&settings.Expiry, "record-expiry", 72*time.Hour,
		"how long an ImageScan is kept after its image leaves the scope")
	flags.DurationVar(&settings.StaleAfter, "stale-after", 40*time.Second,
		"how long after the watcher's last heartbeat a scan's status becomes Stale")
	flags.StringVar(&settings.ScannerImage, "scanner-image", "",
		"the dispatcher's --scanner-image; IfChanged keeps only the SBOMs of that `image`")
}
