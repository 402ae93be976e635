// Package natsusers lists the users of the chart's NATS, and the subjects that each may use.
package natsusers

import (
	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/runtime/natsauth"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

// All lists every user. A service's is its name.
var All = []string{"watcher", "scheduler", "dispatcher", "aggregator", natsauth.SubscriberUser}

// PermissionsOf returns a user's. None may change or delete a stream.
func PermissionsOf(prefix, user string) natsauth.Permissions {
	state, events := statemsg.StateStream(prefix), messages.EventStream(prefix)
	switch user {
	case natsauth.SubscriberUser:
		return natsauth.Permissions{
			Publish:   append(reading(events), "$JS.API.CONSUMER.DURABLE.CREATE."+events+".>", "$JS.ACK."+events+".>", "$JS.FC."+events+".>"),
			Subscribe: []string{"_INBOX.>", messages.EventSubjects(prefix)},
		}
	case natsauth.BinderUser:
		return natsauth.Permissions{Publish: []string{"$SYS._INBOX.>"}, Subscribe: []string{natsauth.AuthCalloutSubject}}
	}
	publish := append(reading(state), "$JS.API.STREAM.CREATE."+state)
	for _, kind := range []statemsg.Kind{statemsg.KindScan, statemsg.KindImage, statemsg.KindWorkloadSlice, statemsg.KindRunRequest, statemsg.KindJob, statemsg.KindDispatchStatus} {
		if (statemsg.Key{Kind: kind}).Producer() == user {
			publish = append(publish, kind.Filter(prefix))
		}
	}
	if user == "aggregator" {
		publish = append(publish, "$JS.API.STREAM.INFO."+events, "$JS.API.STREAM.CREATE."+events, messages.EventSubjects(prefix))
	} else {
		publish = append(publish, statemsg.LeaderKey(user).Subject(prefix))
	}
	return natsauth.Permissions{Publish: publish, Subscribe: []string{natsauth.Inbox(prefix, user) + ".>"}}
}

func reading(stream string) []string {
	subjects := []string{"$JS.API.STREAM.INFO." + stream, "$JS.API.CONSUMER.CREATE." + stream}
	for _, verb := range []string{"CREATE", "INFO", "DELETE", "MSG.NEXT"} {
		subjects = append(subjects, "$JS.API.CONSUMER."+verb+"."+stream+".>")
	}
	return subjects
}
