package natsauth

import (
	"crypto/sha256"

	"github.com/nats-io/nkeys"

	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

// BinderUser is the user of the add-on that judges every login that is none of the Users'.
const BinderUser = "binder"

// AuthCalloutSubject is the subject on which NATS asks it.
const AuthCalloutSubject = "$SYS.REQ.USER.AUTH"

// Issuer returns the key that signs the binder's verdicts. It comes from its password, so that it needs no Secret of its own.
func Issuer(password string) (nkeys.KeyPair, error) {
	seed := sha256.Sum256([]byte("issuer " + password))
	return nkeys.FromRawSeed(nkeys.PrefixByteAccount, seed[:])
}

// ConsumerPermissions let a client read the events of one subject, through one consumer and its own inbox.
func ConsumerPermissions(prefix, consumer, subject string) Permissions {
	own := messages.EventStream(prefix) + "." + consumer
	publish := []string{"$JS.API.CONSUMER.CREATE." + own + "." + subject, "$JS.ACK." + own + ".>", "$JS.ACK.*.*." + own + ".>"}
	for _, verb := range []string{"INFO", "DELETE", "MSG.NEXT"} {
		publish = append(publish, "$JS.API.CONSUMER."+verb+"."+own)
	}
	return Permissions{Publish: publish, Subscribe: []string{Inbox(prefix, consumer) + ".>"}}
}
