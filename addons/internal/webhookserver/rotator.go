package webhookserver

import (
	"context"

	"github.com/open-policy-agent/cert-controller/pkg/rotator"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

// addRotator adds cert-controller's rotator to the manager. The rotator closes caInjected once the webhook
// configuration has the CA bundle.
func (o Options) addRotator(a *app.App, certs *certLoader, caInjected chan struct{}) error {
	webhookType := rotator.Mutating
	if o.Validating {
		webhookType = rotator.Validating
	}

	return rotator.AddRotator(uncachedManager{Manager: a.Manager, uncached: certs.client}, &rotator.CertRotator{
		SecretKey:      client.ObjectKey{Namespace: a.Namespace, Name: certs.secretName},
		CertDir:        certs.certDir,
		CAName:         o.Name,
		CAOrganization: "stocktake",
		DNSName:        o.Name + "." + a.Namespace + ".svc",
		ExtraDNSNames:  o.hosts,
		Webhooks:       []rotator.WebhookInfo{{Name: o.Name, Type: webhookType}},
		IsReady:        caInjected,
	})
}

// uncachedManager gives the rotator an uncached client. The manager's client would start to watch every Secret in
// the cluster.
type uncachedManager struct {
	manager.Manager
	uncached client.Client
}

func (m uncachedManager) GetClient() client.Client { return skipUnchangedClient{m.uncached} }

// skipUnchangedClient skips an update of a webhook configuration that would change nothing. The rotator sends one at
// every start and for every watch event.
type skipUnchangedClient struct{ client.Client }

func (c skipUnchangedClient) Update(ctx context.Context, object client.Object, options ...client.UpdateOption) error {
	if config, ok := object.(*unstructured.Unstructured); ok && c.webhooksUnchanged(ctx, config) {
		return nil
	}
	return c.Client.Update(ctx, object, options...)
}

func (c skipUnchangedClient) webhooksUnchanged(ctx context.Context, config *unstructured.Unstructured) bool {
	stored := config.NewEmptyInstance().(*unstructured.Unstructured)
	if err := c.Get(ctx, client.ObjectKeyFromObject(config), stored); err != nil {
		return false
	}
	return equality.Semantic.DeepEqual(stored.Object["webhooks"], config.Object["webhooks"])
}
