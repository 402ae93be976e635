package app

import (
	"context"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// Periodic returns a runnable that repeats work, with a pause in between. It logs an error at most once a minute.
func Periodic(pause time.Duration, failure string, work func(context.Context) error) manager.RunnableFunc {
	return func(ctx context.Context) error {
		throttle := rate.Sometimes{Interval: time.Minute}
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			if err := work(ctx); err != nil && ctx.Err() == nil {
				throttle.Do(func() { log.FromContext(ctx).Error(err, failure) })
			}
		}, pause)
		return nil
	}
}
