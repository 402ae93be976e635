// Package natsconn holds the flags and credentials with which a program connects to NATS.
package natsconn

import (
	"errors"
	"os"
	"strings"

	"github.com/nats-io/nats.go"
)

// Credentials authenticate a service to NATS. The files are read for each connection, so rotating a Secret needs no
// restart.
type Credentials struct {
	User, PasswordFile string
	CredentialsFile    string
	CAFile             string
}

// Apply is a nats.Option.
func (c Credentials) Apply(options *nats.Options) error {
	var errs []error
	if c.PasswordFile != "" {
		// Report an unreadable file now, because the handler cannot return an error.
		_, err := os.ReadFile(c.PasswordFile)
		errs = append(errs, err, nats.UserInfoHandler(c.userInfo)(options))
	}
	if c.CredentialsFile != "" {
		errs = append(errs, nats.UserCredentials(c.CredentialsFile)(options))
	}
	if c.CAFile != "" {
		errs = append(errs, nats.RootCAs(c.CAFile)(options))
	}
	return errors.Join(errs...)
}

func (c Credentials) userInfo() (user, password string) {
	// If the file has disappeared, the server rejects the empty password, and that error is reported.
	data, _ := os.ReadFile(c.PasswordFile)
	return c.User, strings.TrimSpace(string(data))
}
