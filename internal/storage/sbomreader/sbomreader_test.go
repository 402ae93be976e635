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

// emptySecrets stands in for an API server on which every Secret exists and has no keys.
type emptySecrets struct{ client.Reader }

func (emptySecrets) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	return nil
}

func TestOpenExplainsWhyAStoreCannotBeUsed(t *testing.T) {
	const (
		vaultBucket = `"type": "s3", "s3": {"bucket": "sboms", "region": "a"}, "vault": {"role": "a", "path": "kv/a"}`
		repository  = `"type": "oci", "oci": {"registry": "reg.test", "repository": "a", "credentialsSecretName": "keys"}`
	)
	tests := []struct {
		name      string
		output    string
		location  string
		wantCause string
	}{{
		name:      "an empty consumer Secret is named instead of the Vault path",
		output:    vaultBucket + `, "consumerSecretName": "reader"`,
		location:  "s3://sboms/a.json",
		wantCause: "the Secret reader needs",
	}, {
		name:      "an output in Vault needs a consumer Secret",
		output:    vaultBucket,
		location:  "s3://sboms/a.json",
		wantCause: "output.consumerSecretName",
	}, {
		name:      "a Secret without a Docker config names the repository",
		output:    repository,
		location:  "oci://reg.test/moved:tag",
		wantCause: "logging in to reg.test/moved: it has no key .dockerconfigjson",
	}, {
		name:      "credentials are not used for another registry",
		output:    repository,
		location:  "oci://other.test/a:tag",
		wantCause: "its scan now stores elsewhere",
	}, {
		name:      "a PVC must be mounted",
		output:    repository,
		location:  "pvc://sboms/a.json",
		wantCause: "catalog.claims",
	}}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			var scan kusari.NamespaceScan
			testenv.Check(t, json.Unmarshal([]byte(`{
				"target": {"namespaces": ["a"]},
				"schedule": {"interval": "1h"},
				"scanFormat": "cyclonedx-json",
				"output": {`+tt.output+`}
			}`), &scan.Spec))

			_, err := Opener{Secrets: emptySecrets{}}.Open(t.Context(), &scan, tt.location)
			if err == nil || !strings.Contains(err.Error(), tt.wantCause) {
				t.Errorf("got %v, want an error with %q", err, tt.wantCause)
			}
		})
	}
}
