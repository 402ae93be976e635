package natsauth

// SubscriberUser is the user that reads the public events.
const SubscriberUser = "subscriber"

// Permissions are the only subjects that a user may use.
type Permissions struct {
	Publish   []string `json:"publish"`
	Subscribe []string `json:"subscribe"`
}

// Inbox starts the subjects of a service's replies. On a shared one, a user would see another's.
func Inbox(prefix, service string) string { return "_INBOX_" + prefix + "_" + service }
