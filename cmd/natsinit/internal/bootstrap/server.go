// Package keys keeps NATS's credentials in Secrets, and turns them into a server's files.
package keys

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/crypto/bcrypt"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/bus/natsusers"
	"github.com/stocktake-k8s/stocktake/internal/runtime/natsauth"
)

// routeUser is how the servers of a cluster log in to each other.
const routeUser = "route"

// Server describes the chart's StatefulSet.
type Server struct {
	Namespace, Name, Prefix, Dir string
	Replicas                     int
	Hosts                        []string
	// Binder lets that add-on judge the logins of bindings.
	Binder bool
}

// config is nats.conf, of which JSON is a subset.
type config struct {
	TLS           tlsFiles `json:"tls"`
	Authorization login    `json:"authorization"`
	Cluster       *cluster `json:"cluster,omitempty"`
}

type tlsFiles struct {
	Certificate string `json:"cert_file"`
	Key         string `json:"key_file"`
	Roots       string `json:"ca_file"`
	Timeout     int    `json:"timeout"`
}

type login struct {
	User        string                `json:"user,omitempty"`
	Password    string                `json:"password,omitempty"`
	Permissions *natsauth.Permissions `json:"permissions,omitempty"`
	Users       []login               `json:"users,omitempty"`
	Callout     *callout              `json:"auth_callout,omitempty"`
}

type callout struct {
	Issuer string `json:"issuer"`
	// Exempt are those whom the server judges itself.
	Exempt []string `json:"auth_users"`
}

type cluster struct {
	Name          string   `json:"name"`
	Port          int      `json:"port"`
	Routes        []string `json:"routes"`
	TLS           tlsFiles `json:"tls"`
	Authorization login    `json:"authorization"`
	// NoAdvertise keeps clients on the Service, whose name the certificate has.
	NoAdvertise bool `json:"no_advertise"`
}

// Prepare creates the Secrets that are missing, and writes the server's files.
func (s Server) Prepare(ctx context.Context, core corev1client.CoreV1Interface) error {
	owner, err := core.ServiceAccounts(s.Namespace).Get(ctx, s.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	store := secrets{client: core.Secrets(s.Namespace), owner: owner}
	source, err := store.ensure(ctx, "tls", newAuthority)
	if err != nil {
		return err
	}
	service := fmt.Sprintf("%s.%s.svc", s.Name, s.Namespace)
	files, err := serving(source, append([]string{service, service + ".cluster.local", s.Name + "." + s.Namespace, s.Name, "*." + s.peers(), "localhost", "127.0.0.1"}, s.Hosts...))
	if err != nil {
		return fmt.Errorf("the Secret %s: %w", source.Name, err)
	}
	if err := store.publish(ctx, files[caKey]); err != nil {
		return err
	}
	if files["nats.conf"], err = s.configure(ctx, store); err != nil {
		return err
	}
	for name, data := range files {
		if err := os.WriteFile(filepath.Join(s.Dir, name), data, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (s Server) peers() string { return fmt.Sprintf("%s-peers.%s.svc", s.Name, s.Namespace) }

func (s Server) configure(ctx context.Context, store secrets) ([]byte, error) {
	c := config{TLS: tlsFiles{filepath.Join(s.Dir, corev1.TLSCertKey), filepath.Join(s.Dir, corev1.TLSPrivateKeyKey), filepath.Join(s.Dir, caKey), 5}}
	users := natsusers.All
	if s.Binder {
		users = append(slices.Clone(users), natsauth.BinderUser)
	}
	for _, user := range users {
		account, password, err := hashed(ctx, store, user)
		if err == nil && user == natsauth.BinderUser {
			c.Authorization.Callout, err = newCallout(password, users)
		}
		if err != nil {
			return nil, err
		}
		account.Permissions = new(natsusers.PermissionsOf(s.Prefix, user))
		c.Authorization.Users = append(c.Authorization.Users, account)
	}
	if s.Replicas > 1 {
		account, password, err := hashed(ctx, store, routeUser)
		if err != nil {
			return nil, err
		}
		c.Cluster = &cluster{Name: s.Name, Port: 6222, TLS: c.TLS, Authorization: account, NoAdvertise: true}
		for i := range s.Replicas {
			route := url.URL{Scheme: "nats", User: url.UserPassword(routeUser, password), Host: fmt.Sprintf("%s-%d.%s:6222", s.Name, i, s.peers())}
			c.Cluster.Routes = append(c.Cluster.Routes, route.String())
		}
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // NATS does not read \u003e as >
	encoder.SetIndent("", " ")
	err := encoder.Encode(c)
	return text.Bytes(), err
}

func newCallout(password string, exempt []string) (*callout, error) {
	issuer, err := natsauth.Issuer(password)
	if err != nil {
		return nil, err
	}
	public, err := issuer.PublicKey()
	return &callout{Issuer: public, Exempt: exempt}, err
}

// hashed uses the lowest cost. The hash only keeps a supplied password's characters out of the file's
// syntax, and a slow one would let any pod keep the server busy.
func hashed(ctx context.Context, store secrets, user string) (account login, password string, err error) {
	if password, err = store.password(ctx, user); err != nil {
		return login{}, "", err
	}
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	return login{User: user, Password: string(hash)}, password, err
}
