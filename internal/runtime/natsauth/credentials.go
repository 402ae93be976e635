// Package natsauth is how programs connect and authenticate to NATS, and what a consumer of the
// public events may do there. It knows nothing of the state stream.
package natsauth

import (
	"errors"
	"os"
	"strings"

	"github.com/nats-io/nats.go"
)

// Credentials is how a service proves who it is. Its files are read for each connection, so a Secret that
// is rotated needs no restart.
type Credentials struct {
	User, PasswordFile string
	CredentialsFile    string
	CAFile             string
}

// Apply is a nats.Option.
func (l Credentials) Apply(options *nats.Options) error {
	var errs []error
	if l.PasswordFile != "" {
		_, err := os.ReadFile(l.PasswordFile)
		errs = append(errs, err, nats.UserInfoHandler(func() (string, string) {
			password, _ := os.ReadFile(l.PasswordFile) // if it has gone, the server's refusal is reported
			return l.User, strings.TrimSpace(string(password))
		})(options))
	}
	if l.CredentialsFile != "" {
		errs = append(errs, nats.UserCredentials(l.CredentialsFile)(options))
	}
	if l.CAFile != "" {
		errs = append(errs, nats.RootCAs(l.CAFile)(options))
	}
	return errors.Join(errs...)
}
