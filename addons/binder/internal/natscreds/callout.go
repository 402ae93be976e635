package natscreds

import (
	"context"
	"crypto/hmac"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"

	"github.com/stocktake-k8s/stocktake/internal/runtime/natsauth"
)

// globalAccount is the NATS account of a server that defines no accounts.
const globalAccount = "$G"

// NeedLeaderElection returns false, because every replica answers auth callout requests.
func (p *Provider) NeedLeaderElection() bool { return false }

// Start answers the auth callout requests of NATS until ctx is done.
func (p *Provider) Start(ctx context.Context) error { return p.runConnected(ctx, p.answerCallouts) }

func (p *Provider) answerCallouts(ctx context.Context, conn *nats.Conn) error {
	handle := func(request *nats.Msg) {
		response, authErr := p.authorize(ctx, string(request.Data))
		respondErr := request.Respond([]byte(response))
		if err := errors.Join(authErr, respondErr); err != nil {
			p.Log.Error(err, "Failed to answer a NATS auth callout request")
		}
	}
	if _, err := conn.QueueSubscribe(natsauth.AuthCalloutSubject, natsauth.BinderUser, handle); err != nil {
		return err
	}

	<-ctx.Done()
	return nil
}

// authorize returns the signed response to an auth callout request. Wrong credentials are not an error: they
// produce a response that denies the connection.
func (p *Provider) authorize(ctx context.Context, requestJWT string) (responseJWT string, err error) {
	request, err := jwt.DecodeAuthorizationRequestClaims(requestJWT)
	if err != nil {
		return "", err
	}
	binderPassword, err := os.ReadFile(p.Credentials.PasswordFile)
	if err != nil {
		return "", err
	}
	issuer, err := natsauth.Issuer(strings.TrimSpace(string(binderPassword)))
	if err != nil {
		return "", err
	}

	response := jwt.NewAuthorizationResponseClaims(request.UserNkey)
	response.Audience = request.Server.ID

	s, ok := p.authenticate(ctx, request.ConnectOptions.Username, request.ConnectOptions.Password)
	if !ok {
		response.Error = "the credentials do not belong to a binding"
		return response.Encode(issuer)
	}

	response.Jwt, err = p.userClaims(request.UserNkey, s).Encode(issuer)
	if err != nil {
		return "", err
	}
	return response.Encode(issuer)
}

// authenticate accepts the credentials of a binding that still exists and still uses the scan.
func (p *Provider) authenticate(ctx context.Context, username, password string) (Subscriber, bool) {
	s, ok := parseUsername(username)
	if !ok || !hmac.Equal([]byte(password), []byte(p.password(s))) {
		return Subscriber{}, false
	}
	subscribers, err := p.Subscribers(ctx, s.Namespace)
	return s, err == nil && slices.Contains(subscribers, s)
}

func (p *Provider) userClaims(userNkey string, s Subscriber) *jwt.UserClaims {
	permissions := natsauth.ConsumerPermissions(p.Prefix, s.consumer(), p.subject(s))

	claims := jwt.NewUserClaims(userNkey)
	claims.Name = s.username()
	claims.Audience = globalAccount
	claims.Expires = time.Now().Add(p.ConnectionLifetime).Unix()
	claims.Pub.Allow = permissions.Publish
	claims.Sub.Allow = permissions.Subscribe
	return claims
}
