// Command scheduler says which run of each scan should be current.
package main

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/service"
	"github.com/stocktake-k8s/stocktake/services/scheduler/internal/fire"
)

func main() {
	service.Program{
		Name:       "scheduler",
		Summary:    "The scheduler says when each NamespaceScan starts a new run.",
		Subscribes: []statemsg.Kind{statemsg.KindScan, statemsg.KindRunRequest},
		Sharded:    true,
		Setup: func(_ context.Context, a *service.Service) error {
			return app.Controller[types.UID](a.App, "fire", 2).
				WatchesRawSource(a.Bus.Source()).
				Complete(&fire.Reconciler{Bus: a.Bus, Clock: clock.RealClock{}})
		},
	}.Main()
}
