package natsauth

import (
	"crypto/sha256"

	"github.com/nats-io/nkeys"

	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

// BinderUser is the NATS user of the binder add-on. The binder authenticates every client that is not one of the
// users in the server's configuration.
const BinderUser = "binder"

// AuthCalloutSubject is the subject on which NATS sends authentication requests to the binder.
const AuthCalloutSubject = "$SYS.REQ.USER.AUTH"

// Issuer returns the key that signs the binder's auth callout responses. The key is derived from the binder's
// password, so it needs no separate Secret.
func Issuer(password string) (nkeys.KeyPair, error) {
	seed := sha256.Sum256([]byte("issuer " + password))
	return nkeys.FromRawSeed(nkeys.PrefixByteAccount, seed[:])
}

// BinderPermissions returns the permissions to answer auth callout requests, and to list and delete the consumers of
// the public events.
func BinderPermissions(prefix string) Permissions {
	events := messages.EventStream(prefix)
	return Permissions{
		Publish:   []string{"$SYS._INBOX.>", "$JS.API.CONSUMER.NAMES." + events, "$JS.API.CONSUMER.DELETE." + events + ".*"},
		Subscribe: []string{AuthCalloutSubject, Inbox(prefix, BinderUser) + ".>"},
	}
}

// ConsumerPermissions returns the permissions to read the events of one subject, through one named consumer.
func ConsumerPermissions(prefix, consumer, subject string) Permissions {
	streamAndConsumer := messages.EventStream(prefix) + "." + consumer
	return Permissions{
		Publish: []string{
			"$JS.API.CONSUMER.CREATE." + streamAndConsumer + "." + subject,
			"$JS.ACK." + streamAndConsumer + ".>",
			// The newer form of an acknowledgement's subject also has a domain and an account hash.
			"$JS.ACK.*.*." + streamAndConsumer + ".>",
			"$JS.API.CONSUMER.INFO." + streamAndConsumer,
			"$JS.API.CONSUMER.DELETE." + streamAndConsumer,
			"$JS.API.CONSUMER.MSG.NEXT." + streamAndConsumer,
		},
		Subscribe: []string{Inbox(prefix, consumer) + ".>"},
	}
}
