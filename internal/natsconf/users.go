// Package natsconf says who may do what on NATS.
package natsconf

import "github.com/stocktake-k8s/stocktake/pkg/messages"

// Subscriber is the user that reads the public events.
const Subscriber = "subscriber"

// Users lists every user. A service's is its name.
var Users = []string{"watcher", "scheduler", "dispatcher", "aggregator", Subscriber}

// Permissions are the only subjects that a user may use.
type Permissions struct {
	Publish   []string `json:"publish"`
	Subscribe []string `json:"subscribe"`
}

// Inbox starts the subjects of a service's replies. On a shared one, a user would see another's.
func Inbox(prefix, service string) string { return "_INBOX_" + prefix + "_" + service }

// PermissionsOf returns a user's. None may change or delete a stream.
func PermissionsOf(prefix, user string) Permissions {
	state, events := messages.StateStream(prefix), messages.EventStream(prefix)
	switch user {
	case Subscriber:
		return Permissions{
			Publish:   append(reading(events), "$JS.API.CONSUMER.DURABLE.CREATE."+events+".>", "$JS.ACK."+events+".>", "$JS.FC."+events+".>"),
			Subscribe: []string{"_INBOX.>", messages.EventSubjects(prefix)},
		}
	case Binder:
		return Permissions{Publish: []string{"$SYS._INBOX.>"}, Subscribe: []string{LoginRequests}}
	}
	publish := append(reading(state), "$JS.API.STREAM.CREATE."+state)
	for _, kind := range []messages.Kind{messages.KindScan, messages.KindImage, messages.KindSlice, messages.KindFire, messages.KindJob, messages.KindDispatch} {
		if (messages.Key{Kind: kind}).Producer() == user {
			publish = append(publish, kind.Filter(prefix))
		}
	}
	if user == "aggregator" {
		publish = append(publish, "$JS.API.STREAM.INFO."+events, "$JS.API.STREAM.CREATE."+events, messages.EventSubjects(prefix))
	} else {
		publish = append(publish, messages.Leader(user).Subject(prefix))
	}
	return Permissions{Publish: publish, Subscribe: []string{Inbox(prefix, user) + ".>"}}
}

func reading(stream string) []string {
	subjects := []string{"$JS.API.STREAM.INFO." + stream, "$JS.API.CONSUMER.CREATE." + stream}
	for _, verb := range []string{"CREATE", "INFO", "DELETE", "MSG.NEXT"} {
		subjects = append(subjects, "$JS.API.CONSUMER."+verb+"."+stream+".>")
	}
	return subjects
}
