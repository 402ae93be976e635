// Command scheduler decides when each NamespaceScan starts a new run. It reads the watcher's Scan messages, and
// publishes a RunRequest for the aggregator.
package main

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/service"
	"github.com/stocktake-k8s/stocktake/services/scheduler/internal/trigger"
)

const (
	// controllerName stays "fire", because it is the value of a metric label.
	controllerName = "fire"
	workers        = 2
)

func main() {
	service.Program{
		Name:       "scheduler",
		Summary:    "The scheduler decides when each NamespaceScan starts a new run.",
		Subscribes: []statemsg.Kind{statemsg.KindScan, statemsg.KindRunRequest},
		Sharded:    true,
		Setup: func(_ context.Context, svc *service.Service) error {
			return app.Controller[types.UID](svc.App, controllerName, workers).
				WatchesRawSource(svc.Bus.Source()).
				Complete(&trigger.Reconciler{Bus: svc.Bus, Clock: clock.RealClock{}})
		},
	}.Main()
}
