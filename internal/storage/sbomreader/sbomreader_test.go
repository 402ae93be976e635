package sbomreader

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// emptySecrets is a stand-in for an API server whose every Secret has no keys.
type emptySecrets struct{ client.Reader }

func (emptySecrets) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	return nil
}

func TestAConsumersSecretWithNoKeysIsNamedAndVaultIsNot(t *testing.T) {
	var scan kusari.NamespaceScan
	testenv.Check(t, json.Unmarshal([]byte(`{"spec": {"target": {"namespaces": ["a"]}, "schedule": {"interval": "1h"}, "scanFormat": "cyclonedx-json", "output": {"type": "s3",
		"s3": {"bucket": "sboms", "region": "a"}, "vault": {"role": "app-a", "path": "secret/data/a"}, "consumerSecretName": "reader"}}}`), &scan))
	if _, err := (Opener{Secrets: emptySecrets{}}).Open(t.Context(), &scan, "s3://sboms/a.json"); err == nil || !strings.Contains(err.Error(), "the Secret reader needs") {
		t.Errorf("got %v", err)
	}
}
