package service

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/natsconn"
	"github.com/stocktake-k8s/stocktake/internal/runtime/tracing"
)

// options holds the flags that every service on the bus has.
type options struct {
	clusterName    string
	shard          statemsg.Shard
	nats           natsconn.Options
	natsReplicas   int
	stateMaxBytes  resource.QuantityValue
	eventsMaxBytes resource.QuantityValue
	resync         time.Duration
	tracing        tracing.Options
}

func (o *options) register(flags *pflag.FlagSet) {
	o.stateMaxBytes.Quantity = resource.MustParse("256Mi")
	o.eventsMaxBytes.Quantity = resource.MustParse("512Mi")

	flags.StringVar(&o.clusterName, "cluster-name", "default", "the name of this cluster in SBOM locations and events")
	o.nats.Register(flags)
	flags.IntVar(&o.natsReplicas, "nats-replicas", 1, "the number of replicas for a new stream")
	flags.Var(&o.stateMaxBytes, "nats-state-max-bytes", "the size limit for a new state stream")
	flags.Var(&o.eventsMaxBytes, "nats-events-max-bytes", "the size limit for a new events stream")
	flags.DurationVar(&o.resync, "resync", 10*time.Minute, "how often to resync with the whole state stream")
	flags.StringVar(&o.tracing.Endpoint, "otlp-endpoint", "", "the `URL` of an OTLP/HTTP collector to send traces to")
	flags.Float64Var(&o.tracing.Ratio, "trace-ratio", 1,
		"the fraction of images to trace; it must be the same in every service")
}

func (o *options) registerShard(flags *pflag.FlagSet) {
	flags.IntVar(&o.shard.Count, "shards", 1, "the number of shards that the scans are split into")
	// This is not an int flag, because package process requires int flags to be above zero.
	flags.Func("shard", "the `number` of this replica's shard, from 0", func(text string) (err error) {
		o.shard.Index, err = strconv.Atoi(text)
		return err
	})
}

func (o *options) validate() error {
	return errors.Join(
		app.ValidateName("cluster-name", o.clusterName),
		app.ValidateName("nats-prefix", o.nats.Prefix),
		validateShard(o.shard),
	)
}

func validateShard(shard statemsg.Shard) error {
	inRange := shard.Index >= 0 && shard.Index < max(shard.Count, 1)
	if inRange && shard.Count <= statemsg.Buckets {
		return nil
	}
	return fmt.Errorf("--shard is %d of --shards %d: use up to %d shards, numbered from 0",
		shard.Index, shard.Count, statemsg.Buckets)
}
