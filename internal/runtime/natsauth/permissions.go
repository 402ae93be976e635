// Package natsauth names the NATS users that read the public events, and builds their permissions. It depends on
// neither a NATS client nor the state stream, so natsinit and the add-ons can both link it.
package natsauth

// SubscriberUser is the user that reads the public events.
const SubscriberUser = "subscriber"

// Permissions list the subjects that a user may use. All other subjects are denied.
type Permissions struct {
	Publish   []string `json:"publish"`
	Subscribe []string `json:"subscribe"`
}

// Inbox returns the prefix of a service's reply subjects. With a shared prefix, users could read each other's replies.
func Inbox(prefix, service string) string { return "_INBOX_" + prefix + "_" + service }
