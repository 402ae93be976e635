package service

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/binder/internal/kinds"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// ofScan gives a scan's location, its consumers' Secret and its events. It reads no annotation, since one could name the uploader's Secret.
func (c Collector) ofScan(ctx context.Context, object *unstructured.Unstructured) (Values, error) {
	var scan kusari.NamespaceScan
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &scan); err != nil {
		return nil, err
	}
	plan, problem := scanspec.Parse(&scan.Spec)
	if problem != nil {
		return nil, reasons.NoBindingData.Errorf("The NamespaceScan %s is invalid: %s", scan.Name, problem.Message)
	}
	values, store := Values{}, plan.Output
	if name := strings.TrimSpace(scan.Spec.Output.ConsumerSecretName); name != "" {
		held, err := c.held(ctx, object, Secrets, name)
		if err == nil {
			err = c.checkNotUploaders(ctx, &scan, plan, held)
		}
		if err != nil {
			return nil, err
		}
		maps.Copy(values, held)
	} else if store.Type != kusari.OutputPVC {
		return nil, reasons.NoBindingData.Errorf("The NamespaceScan %s has no spec.output.consumerSecretName. Name a Secret beside it with read-only credentials.", scan.Name)
	}
	subscription, err := c.Feed.Subscription(c.Binding, scan.Name)
	maps.Copy(values, subscription)
	for key, value := range (Values{
		"type": "stocktake", "scan": scan.Namespace + "/" + scan.Name, "format": string(plan.Format),
		"location": strings.TrimSuffix(string(store.Type)+"://"+store.Root+"/"+store.Prefix, "/"), "region": store.Region,
		// An S3 Secret may spell its keys in two ways, and a consumer should need to know only one.
		"endpoint":          cmp.Or(store.Endpoint, values["AWS_ENDPOINT_URL_S3"], values["AWS_ENDPOINT_URL"]),
		"access-key-id":     values["AWS_ACCESS_KEY_ID"],
		"secret-access-key": values["AWS_SECRET_ACCESS_KEY"],
		"session-token":     values["AWS_SESSION_TOKEN"],
	}) {
		if value = strings.TrimSpace(value); value != "" {
			values[key] = value
		}
	}
	return values, err
}

// checkNotUploaders also refuses a copy of the uploader's Secret under another name.
func (c Collector) checkNotUploaders(ctx context.Context, scan *kusari.NamespaceScan, plan *scanspec.Plan, offered Values) error {
	key := plan.OutputSecret(scan, c.Installation)
	same := key == client.ObjectKey{Namespace: scan.Namespace, Name: strings.TrimSpace(scan.Spec.Output.ConsumerSecretName)}
	if key.Name != "" && !same {
		var uploaders unstructured.Unstructured
		uploaders.SetGroupVersionKind(kinds.GVK(Secrets))
		if err := c.Own.Get(ctx, key, &uploaders); client.IgnoreNotFound(err) != nil {
			return err
		}
		theirs := secretsIn(valuesOf(&uploaders))
		same = slices.ContainsFunc(secretsIn(offered), func(secret string) bool { return slices.Contains(theirs, secret) })
	}
	if same {
		return reasons.NotPermitted.Errorf("The consumerSecretName of the NamespaceScan %s holds the uploader's credentials, which are never handed out. Give consumers a key of their own.", scan.Name)
	}
	return nil
}

func secretsIn(values Values) []string {
	found, data := []string{strings.TrimSpace(values["AWS_SECRET_ACCESS_KEY"]), strings.TrimSpace(values["secret-access-key"])}, map[string][]byte{}
	for key, value := range values {
		data[key] = []byte(value)
	}
	logins, _ := keyring.FromSecret(data) // an S3 Secret has none
	for _, login := range logins {
		found = append(found, login.Password, login.IdentityToken, login.RegistryToken)
	}
	return slices.DeleteFunc(found, func(secret string) bool { return secret == "" })
}
