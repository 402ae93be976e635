// Command scheduler says which run of each scan should be current.
package main

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/stocktake-k8s/stocktake/internal/app"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
	"github.com/stocktake-k8s/stocktake/services/scheduler/internal/fire"
)

func main() {
	app.Service{
		Name:    "scheduler",
		Summary: "The scheduler says when each NamespaceScan starts a new run.",
		Follows: []messages.Kind{messages.KindScan, messages.KindFire},
		Sharded: true,
		Setup: func(_ context.Context, a *app.App) error {
			return app.Controller[types.UID](a, "fire", 2).
				WatchesRawSource(a.Bus.Source()).
				Complete(&fire.Reconciler{Bus: a.Bus, Clock: clock.RealClock{}})
		},
	}.Main()
}
