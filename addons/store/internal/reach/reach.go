// Package reach leads from a GarageCluster to its endpoints and its secrets.
package reach

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
)

// The default keys of a cluster's Secrets, and the ends of their default names.
const (
	AdminToken = "admin-token"
	RPCSecret  = "rpc-secret"
)

const reasonNoCluster, reasonNoSecret = "ClusterNotFound", "SecretNotFound"

// Garage is a cluster, and a client of its admin API.
type Garage struct {
	admin.Client
	Cluster   *v1beta2.GarageCluster
	Endpoints v1beta2.Endpoints
}

// NoCluster is the finding for a reference that leads nowhere.
func NoCluster(key client.ObjectKey) *settle.Finding {
	return settle.Wait(reasonNoCluster, "There is no GarageCluster %s. Create it, or correct spec.clusterRef.", key)
}

// Gone reports whether an error is NoCluster.
func Gone(err error) bool {
	finding, ok := errors.AsType[*settle.Finding](err)
	return ok && finding.Reason == reasonNoCluster
}

// Cluster reads one. One that is being deleted counts as gone, unless it is kept for its users.
func Cluster(ctx context.Context, c client.Reader, key client.ObjectKey) (*v1beta2.GarageCluster, error) {
	var cluster v1beta2.GarageCluster
	err := c.Get(ctx, key, &cluster)
	if apierrors.IsNotFound(err) || cluster.DeletionTimestamp != nil && !controllerutil.ContainsFinalizer(&cluster, settle.Finalizer) {
		return nil, NoCluster(key)
	}
	return &cluster, err
}

// Open returns a client of a cluster. It does not wait for Ready: the API says whether it can serve.
func Open(ctx context.Context, k owned.Writer, key client.ObjectKey) (Garage, error) {
	cluster, err := Cluster(ctx, k, key)
	if err != nil {
		return Garage{}, err
	}
	endpoints, err := Endpoints(cluster)
	if err != nil {
		return Garage{}, err
	}
	token, err := Token(ctx, k, cluster)
	if missing := settle.Classify(err); cluster.DeletionTimestamp != nil && missing != nil && missing.Reason == reasonNoSecret {
		return Garage{}, NoCluster(key) // as when their namespace is deleted: nothing can be asked any more
	}
	return Garage{Client: admin.Client{Endpoint: endpoints.Admin, Token: token}, Cluster: cluster, Endpoints: endpoints}, err
}

// Token reads a cluster's admin token.
func Token(ctx context.Context, k owned.Writer, cluster *v1beta2.GarageCluster) (string, error) {
	token, err := Value(ctx, k, cluster.Namespace, TokenRef(cluster))
	if cluster.Spec.ConnectTo == nil && strings.Contains(token, ".") {
		return "", settle.Refuse("SecretInvalid", "The admin token that the nodes of %s start with cannot hold a dot: Garage would take it for one that it issued.", cluster.Name)
	}
	return token, err
}

// TokenRef names a cluster's admin token.
func TokenRef(cluster *v1beta2.GarageCluster) meta.SecretKey {
	if external := cluster.Spec.ConnectTo; external != nil {
		return Ref(cluster, &external.AdminTokenSecretRef, AdminToken)
	}
	return Ref(cluster, cluster.Spec.Admin.AdminTokenSecretRef, AdminToken)
}

// Ref fills in the defaults of a reference, which may be nil.
func Ref(cluster *v1beta2.GarageCluster, given *meta.SecretKey, key string) meta.SecretKey {
	if given == nil {
		return meta.SecretKey{Name: cluster.Name + "-" + key, Key: key}
	}
	return meta.SecretKey{Name: given.Name, Key: cmp.Or(given.Key, key)}
}

// Value reads a value from a Secret, without the space around it.
func Value(ctx context.Context, k owned.Writer, namespace string, ref meta.SecretKey) (string, error) {
	secret := Secret(namespace, ref.Name)
	if found, err := k.Fetch(ctx, secret); err != nil {
		return "", err
	} else if !found {
		return "", settle.Wait(reasonNoSecret, "There is no Secret %s/%s. Create it, or correct the reference.", namespace, ref.Name)
	}
	value := strings.TrimSpace(string(secret.Data[ref.Key]))
	if value == "" || strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", settle.Refuse("SecretInvalid", "The Secret %s/%s needs one word of ASCII under the key %q.", namespace, ref.Name, ref.Key)
	}
	return value, nil
}

// Secret returns one that has only its name.
func Secret(namespace, name string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
}

// NewSecret returns 64 random hex digits, the form of each of Garage's secrets.
func NewSecret() string {
	var data [32]byte
	rand.Read(data[:])
	return hex.EncodeToString(data[:])
}

// Endpoints returns a cluster's URLs.
func Endpoints(cluster *v1beta2.GarageCluster) (v1beta2.Endpoints, error) {
	spec := cluster.Spec
	if spec.ConnectTo == nil {
		at := func(service string, port int32) string {
			return fmt.Sprintf("http://%s.%s.svc:%d", service, cluster.Namespace, port)
		}
		endpoints := v1beta2.Endpoints{S3: at(cluster.Name, spec.S3API.BindPort), Admin: at(cluster.Name, spec.Admin.BindPort)}
		if spec.Gateway != nil {
			endpoints.Gateway = at(cluster.Name+"-gateway", spec.S3API.BindPort)
		}
		return endpoints, nil
	}
	api, err := parse("adminApiEndpoint", spec.ConnectTo.AdminAPIEndpoint)
	if err != nil {
		return v1beta2.Endpoints{}, err
	}
	s3, err := parse("s3Endpoint", cmp.Or(spec.ConnectTo.S3Endpoint, api.Scheme+"://"+net.JoinHostPort(api.Hostname(), fmt.Sprint(spec.S3API.BindPort))))
	if err != nil {
		return v1beta2.Endpoints{}, err
	}
	return v1beta2.Endpoints{S3: s3.String(), Admin: api.String()}, nil
}

// parse does not repeat the text, which may hold a password.
func parse(field, text string) (*url.URL, error) {
	parsed, err := url.Parse(strings.TrimRight(strings.TrimSpace(text), "/"))
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" || parsed.User != nil || strings.ContainsAny(text, "?#") {
		return nil, settle.Refuse(settle.ReasonInvalidSpec, "The GarageCluster's spec.connectTo.%s must be an http or https URL, with no login or query.", field)
	}
	return parsed, nil
}
