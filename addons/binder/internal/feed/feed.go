// Package feed gives each binding of a scan a NATS login of its own, good for that scan's events alone.
package feed

import (
	"context"
	"crypto/hmac"
	"errors"
	"os"
	"strings"

	"github.com/go-logr/logr"
	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/binder/internal/author"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/internal/runtime/natsauth"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

// Feed is the installation's events.
type Feed struct {
	natsauth.Options
	Key author.Key
	// Subscribes reports whether the namespace has a binding with the UID that still names the scan.
	Subscribes func(ctx context.Context, namespace, uid, scan string) bool
	Log        logr.Logger
}

// subscription is one binding's to one scan. Its user name holds all three parts.
type subscription struct{ namespace, scan, binding string }

func (s subscription) user() string     { return s.namespace + "/" + s.scan + "/" + s.binding }
func (s subscription) consumer() string { return "binding-" + names.Hash(s.user()) }

func (f *Feed) subject(s subscription) string {
	return messages.AnyEvent.Subject(f.Prefix, s.namespace, s.scan)
}
func (f *Feed) password(user string) string { return f.Key.Sign("nats", user) }

// Subscription returns the values of a binding. They hold no login unless the NATS is the chart's.
func (f *Feed) Subscription(binding client.Object, scan string) (values map[string]string, err error) {
	s := subscription{namespace: binding.GetNamespace(), scan: scan, binding: string(binding.GetUID())}
	values = map[string]string{"nats-url": f.URL, "nats-stream": messages.EventStream(f.Prefix), "nats-subject": f.subject(s), "nats-consumer": s.consumer()}
	if f.Credentials.PasswordFile == "" {
		return values, nil
	}
	roots, err := os.ReadFile(f.Credentials.CAFile)
	values["nats-user"], values["nats-password"], values["nats-inbox"], values["nats-ca"] = s.user(), f.password(s.user()), natsauth.Inbox(f.Prefix, s.consumer()), string(roots)
	return values, err
}

// NeedLeaderElection is false: every replica answers.
func (f *Feed) NeedLeaderElection() bool { return false }

// Start answers NATS's questions about logins until ctx ends.
func (f *Feed) Start(ctx context.Context) error {
	if f.Credentials.PasswordFile == "" {
		return nil
	}
	conn, err := nats.Connect(f.URL, f.Credentials.Apply, nats.Name(natsauth.BinderUser), nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { f.Log.Error(err, "NATS complains") }))
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.QueueSubscribe(natsauth.AuthCalloutSubject, natsauth.BinderUser, func(request *nats.Msg) {
		verdict, err := f.judge(ctx, string(request.Data))
		if err = errors.Join(err, request.Respond([]byte(verdict))); err != nil {
			f.Log.Error(err, "Could not judge a login")
		}
	}); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

func (f *Feed) judge(ctx context.Context, text string) (string, error) {
	request, err := jwt.DecodeAuthorizationRequestClaims(text)
	if err != nil {
		return "", err
	}
	own, err := os.ReadFile(f.Credentials.PasswordFile)
	if err != nil {
		return "", err
	}
	issuer, err := natsauth.Issuer(strings.TrimSpace(string(own)))
	if err != nil {
		return "", err
	}
	verdict, login := jwt.NewAuthorizationResponseClaims(request.UserNkey), request.ConnectOptions
	verdict.Audience = request.Server.ID
	parts := strings.Split(login.Username, "/")
	if len(parts) != 3 || !hmac.Equal([]byte(login.Password), []byte(f.password(login.Username))) || !f.Subscribes(ctx, parts[0], parts[2], parts[1]) {
		verdict.Error = "it is not the login of a binding"
		return verdict.Encode(issuer)
	}
	s, user := subscription{parts[0], parts[1], parts[2]}, jwt.NewUserClaims(request.UserNkey)
	allowed := natsauth.ConsumerPermissions(f.Prefix, s.consumer(), f.subject(s))
	user.Name, user.Audience, user.Pub.Allow, user.Sub.Allow = login.Username, "$G", allowed.Publish, allowed.Subscribe
	if verdict.Jwt, err = user.Encode(issuer); err != nil {
		return "", err
	}
	return verdict.Encode(issuer)
}
