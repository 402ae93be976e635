package bootstrap

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"

	"golang.org/x/crypto/bcrypt"
	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/bus/natsusers"
	"github.com/stocktake-k8s/stocktake/internal/runtime/natsauth"
)

const (
	// routeUser is the user with which the servers of a NATS cluster authenticate to each other.
	routeUser         = "route"
	routePort         = 6222
	tlsTimeoutSeconds = 5
)

// natsConfig is the content of nats.conf. The NATS configuration format accepts JSON.
type natsConfig struct {
	TLS           tlsConfig      `json:"tls"`
	Authorization authorization  `json:"authorization"`
	Cluster       *clusterConfig `json:"cluster,omitempty"`
}

type tlsConfig struct {
	CertFile string `json:"cert_file"`
	KeyFile  string `json:"key_file"`
	CAFile   string `json:"ca_file"`
	Timeout  int    `json:"timeout"`
}

type authorization struct {
	Users       []user       `json:"users,omitempty"`
	AuthCallout *authCallout `json:"auth_callout,omitempty"`
}

type user struct {
	Name         string                `json:"user,omitempty"`
	PasswordHash string                `json:"password,omitempty"`
	Permissions  *natsauth.Permissions `json:"permissions,omitempty"`
}

type authCallout struct {
	// Issuer is the public key that verifies the binder's responses.
	Issuer string `json:"issuer"`
	// BypassUsers are authenticated by the server itself, without the callout.
	BypassUsers []string `json:"auth_users"`
}

type clusterConfig struct {
	Name          string    `json:"name"`
	Port          int       `json:"port"`
	Routes        []string  `json:"routes"`
	TLS           tlsConfig `json:"tls"`
	Authorization user      `json:"authorization"`
	// NoAdvertise stops the servers from giving their pod addresses to clients. The certificate is valid for the
	// Service's name, and not for those addresses.
	NoAdvertise bool `json:"no_advertise"`
}

// renderConfig returns nats.conf. It creates the password Secrets that are missing.
func (s Server) renderConfig(ctx context.Context, secrets secretClient) ([]byte, error) {
	clientAuth, err := s.clientAuthorization(ctx, secrets)
	if err != nil {
		return nil, err
	}
	config := natsConfig{TLS: s.tlsConfig(), Authorization: clientAuth}
	if s.Replicas > 1 {
		config.Cluster, err = s.clusterConfig(ctx, secrets)
		if err != nil {
			return nil, err
		}
	}

	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // Subjects contain ">", and NATS does not understand the escape \u003e.
	encoder.SetIndent("", " ")
	err = encoder.Encode(config)
	return text.Bytes(), err
}

func (s Server) tlsConfig() tlsConfig {
	return tlsConfig{
		CertFile: filepath.Join(s.Dir, corev1.TLSCertKey),
		KeyFile:  filepath.Join(s.Dir, corev1.TLSPrivateKeyKey),
		CAFile:   filepath.Join(s.Dir, caBundleKey),
		Timeout:  tlsTimeoutSeconds,
	}
}

func (s Server) clientAuthorization(ctx context.Context, secrets secretClient) (authorization, error) {
	names := slices.Clone(natsusers.All)
	if s.Binder {
		names = append(names, natsauth.BinderUser)
	}

	var auth authorization
	for _, name := range names {
		client, password, err := loadUser(ctx, secrets, name)
		if err != nil {
			return authorization{}, err
		}
		client.Permissions = new(natsusers.PermissionsOf(s.Prefix, name))
		auth.Users = append(auth.Users, client)

		if name == natsauth.BinderUser {
			auth.AuthCallout, err = newAuthCallout(password, names)
			if err != nil {
				return authorization{}, err
			}
		}
	}
	return auth, nil
}

func newAuthCallout(binderPassword string, bypassUsers []string) (*authCallout, error) {
	issuer, err := natsauth.Issuer(binderPassword)
	if err != nil {
		return nil, err
	}
	publicKey, err := issuer.PublicKey()
	if err != nil {
		return nil, err
	}
	return &authCallout{Issuer: publicKey, BypassUsers: bypassUsers}, nil
}

func (s Server) clusterConfig(ctx context.Context, secrets secretClient) (*clusterConfig, error) {
	peer, password, err := loadUser(ctx, secrets, routeUser)
	if err != nil {
		return nil, err
	}

	var routes []string
	for ordinal := range s.Replicas {
		route := url.URL{
			Scheme: "nats",
			User:   url.UserPassword(routeUser, password),
			Host:   fmt.Sprintf("%s-%d.%s:%d", s.Name, ordinal, s.headlessService(), routePort),
		}
		routes = append(routes, route.String())
	}
	return &clusterConfig{
		Name:          s.Name,
		Port:          routePort,
		Routes:        routes,
		TLS:           s.tlsConfig(),
		Authorization: peer,
		NoAdvertise:   true,
	}, nil
}

// loadUser returns a user's configuration and plain-text password.
func loadUser(ctx context.Context, secrets secretClient, name string) (user, string, error) {
	password, err := secrets.password(ctx, name)
	if err != nil {
		return user{}, "", err
	}

	// The hash only stops special characters in a user-supplied password from breaking the file's syntax.
	// A higher cost would let any pod keep the server busy with connection attempts.
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	if err != nil {
		return user{}, "", err
	}
	return user{Name: name, PasswordHash: string(hash)}, password, nil
}
