// Package natsusers lists the users of the NATS server that the chart installs, and the subjects that each
// user may publish and subscribe to.
package natsusers

import (
	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/runtime/natsauth"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

// Catalog is the catalog's user.
const Catalog = "catalog"

// All lists the users that every release has. A service's user has the name of the service.
var All = []string{"watcher", "scheduler", "dispatcher", "aggregator", Catalog, natsauth.SubscriberUser}

// perScanKinds are the kinds of state message that have a single producer.
var perScanKinds = []statemsg.Kind{
	statemsg.KindScan,
	statemsg.KindImage,
	statemsg.KindWorkloadSlice,
	statemsg.KindRunRequest,
	statemsg.KindJob,
	statemsg.KindDispatchStatus,
}

// PermissionsOf returns a user's permissions. No user may update or delete a stream.
func PermissionsOf(prefix, user string) natsauth.Permissions {
	switch user {
	case natsauth.SubscriberUser:
		return subscriberPermissions(prefix)
	case natsauth.BinderUser:
		return natsauth.BinderPermissions(prefix)
	case Catalog:
		return catalogPermissions(prefix)
	default:
		return servicePermissions(prefix, user)
	}
}

// catalogPermissions allow publishing the vulnerability events, and reading nothing but their acknowledgements.
func catalogPermissions(prefix string) natsauth.Permissions {
	return natsauth.Permissions{
		Publish:   []string{messages.AnyVulnerabilityEvent.Subject(prefix, "*", "*")},
		Subscribe: []string{natsauth.Inbox(prefix, Catalog) + ".>"},
	}
}

// subscriberPermissions allow reading the public events, also with a durable consumer.
func subscriberPermissions(prefix string) natsauth.Permissions {
	events := messages.EventStream(prefix)
	return natsauth.Permissions{
		Publish: append(consumerSubjects(events),
			"$JS.API.CONSUMER.DURABLE.CREATE."+events+".>",
			"$JS.ACK."+events+".>",
			"$JS.FC."+events+".>",
		),
		Subscribe: []string{"_INBOX.>", messages.EventSubjects(prefix)},
	}
}

// servicePermissions allow reading the state stream, and publishing only what the service produces.
func servicePermissions(prefix, service string) natsauth.Permissions {
	state := statemsg.StateStream(prefix)
	publish := append(consumerSubjects(state), "$JS.API.STREAM.CREATE."+state)
	for _, kind := range perScanKinds {
		if (statemsg.Key{Kind: kind}).Producer() == service {
			publish = append(publish, kind.Filter(prefix))
		}
	}

	if service == "aggregator" {
		events := messages.EventStream(prefix)
		publish = append(publish,
			"$JS.API.STREAM.INFO."+events,
			"$JS.API.STREAM.CREATE."+events,
			messages.EventSubjects(prefix),
		)
	} else {
		publish = append(publish, statemsg.LeaderKey(service).Subject(prefix))
	}
	return natsauth.Permissions{Publish: publish, Subscribe: []string{natsauth.Inbox(prefix, service) + ".>"}}
}

// consumerSubjects returns the JetStream API subjects that a client publishes to in order to read a stream.
func consumerSubjects(stream string) []string {
	subjects := []string{"$JS.API.STREAM.INFO." + stream, "$JS.API.CONSUMER.CREATE." + stream}
	for _, verb := range []string{"CREATE", "INFO", "DELETE", "MSG.NEXT"} {
		subjects = append(subjects, "$JS.API.CONSUMER."+verb+"."+stream+".>")
	}
	return subjects
}
