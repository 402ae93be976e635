package credential

import (
	"context"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// fakeAPI stands in for the API server. Its maps are keyed by namespace/name.
type fakeAPI struct {
	client.Reader
	secrets map[string]map[string][]byte
	// accounts lists each ServiceAccount's imagePullSecrets.
	accounts  map[string][]corev1.LocalObjectReference
	forbidden string
}

func (f fakeAPI) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if key.Namespace == f.forbidden {
		return apierrors.NewForbidden(corev1.Resource("secrets"), key.Name, errors.New("no permission"))
	}
	var found bool
	switch object := into.(type) {
	case *corev1.Secret:
		object.Data, found = f.secrets[key.String()]
	case *corev1.ServiceAccount:
		object.ImagePullSecrets, found = f.accounts[key.String()]
	}
	if !found {
		return apierrors.NewNotFound(corev1.Resource("secrets"), key.Name)
	}
	return nil
}

func pullSecret(scope, password string) map[string][]byte {
	return map[string][]byte{corev1.DockerConfigJsonKey: keyring.Credential{Password: password}.DockerConfig(scope)}
}

func TestAnImageGetsOnlyTheCredentialsThatMatchIt(t *testing.T) {
	api := fakeAPI{
		secrets: map[string]map[string][]byte{
			"team/a":             pullSecret("reg.test/a", "for-a"),
			"team/b":             pullSecret("reg.test/b", "for-b"),
			"team/of-account":    pullSecret("reg.test", "of-account"),
			"team/garbled":       {corev1.DockerConfigJsonKey: []byte("hunter2")},
			"stocktake/fallback": pullSecret("reg.test", "fallback"),
		},
		accounts:  map[string][]corev1.LocalObjectReference{"team/default": {{Name: "of-account"}}},
		forbidden: "locked",
	}
	const notListed = "the chart's pullSecrets.namespaces does not list its namespace"

	tests := []struct {
		name     string
		pull     stocktake.Pull
		fallback []string
		grants   *statemsg.Grants

		wantPasswords []string
		wantWarnings  []string
	}{{
		name:          "the pod's secrets come first, then its ServiceAccount's, then the fallback",
		pull:          stocktake.Pull{Secrets: []string{"team/a", "team/b"}, ServiceAccounts: []string{"team/default"}},
		fallback:      []string{"fallback"},
		wantPasswords: []string{"for-a", "of-account", "fallback"},
	}, {
		name:          "a missing or garbled secret is skipped, and its content is not quoted",
		pull:          stocktake.Pull{Secrets: []string{"team/missing", "team/garbled", "team/a"}},
		wantPasswords: []string{"for-a"},
		wantWarnings: []string{
			"the pull secret team/missing was not used: it does not exist",
			"the pull secret team/garbled was not used: it is not a Docker config: " +
				`JSON with "auths", each with "auth" or "username" and "password"`,
		},
	}, {
		name:          "the fallback works without permission to read the pod's namespace",
		pull:          stocktake.Pull{Secrets: []string{"locked/a"}, ServiceAccounts: []string{"locked/default"}},
		fallback:      []string{"fallback"},
		wantPasswords: []string{"fallback"},
		wantWarnings:  []string{"the pull secret locked/a was not used: the dispatcher may not read it"},
	}, {
		name:     "a tenant gets no fallback without a grant",
		fallback: []string{"fallback"},
		grants:   &statemsg.Grants{},
	}, {
		name:          "a tenant gets a granted fallback",
		fallback:      []string{"fallback"},
		grants:        &statemsg.Grants{FallbackPullSecrets: []string{"fallback"}},
		wantPasswords: []string{"fallback"},
	}, {
		name:         "secrets for other repositories cause a warning",
		pull:         stocktake.Pull{Secrets: []string{"team/b"}},
		wantWarnings: []string{"no pull secret has credentials for the image"},
	}, {
		name:         "a ServiceAccount in an unlisted namespace is named",
		pull:         stocktake.Pull{ServiceAccounts: []string{"unlisted/default"}},
		wantWarnings: []string{"the ServiceAccount unlisted/default was not read: " + notListed},
	}, {
		name:         "an unlisted namespace causes only one warning",
		pull:         stocktake.Pull{Secrets: []string{"unlisted/a"}, ServiceAccounts: []string{"unlisted/default"}},
		wantWarnings: []string{"the pull secret unlisted/a was not used: " + notListed},
	}}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			settings := Settings{Namespaces: []string{"team", "locked"}, FallbackPullSecrets: tt.fallback}
			reader := NewReader(api, "stocktake", settings)
			credentials, warnings, err := reader.ForImage(t.Context(), tt.pull, tt.grants, []string{"reg.test/a"})
			testenv.Check(t, err)

			var passwords []string
			for _, credential := range credentials {
				passwords = append(passwords, credential.Password)
			}
			if diff := cmp.Diff(tt.wantPasswords, passwords); diff != "" {
				t.Errorf("passwords (-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(tt.wantWarnings, warnings); diff != "" {
				t.Errorf("warnings (-want +got):\n%s", diff)
			}
		})
	}
}

func TestOnlyWhatTheUploadNeedsIsCopiedFromAnOutputSecret(t *testing.T) {
	bucket := output.Destination{Type: kusari.OutputS3, Root: "bucket"}
	repository := output.Destination{Type: kusari.OutputOCI, Root: "reg.test/sboms"}
	twoRegistries := `{"auths":{"reg.test":{"password":"wanted"},"other.test":{"password":"unrelated"}}}`

	tests := []struct {
		name        string
		destination output.Destination
		data        map[string][]byte
		// want is nil if the Secret is rejected.
		want map[string][]byte
	}{{
		name:        "S3 keys are copied and other keys are not",
		destination: bucket,
		data:        map[string][]byte{"access-key-id": []byte("id"), "HTTPS_PROXY": []byte("elsewhere")},
		want:        map[string][]byte{"access-key-id": []byte("id")},
	}, {
		name:        "a Secret without S3 keys is rejected",
		destination: bucket,
		data:        map[string][]byte{"HTTPS_PROXY": []byte("elsewhere")},
	}, {
		name:        "only the entry for the output's registry is copied",
		destination: repository,
		data:        map[string][]byte{corev1.DockerConfigJsonKey: []byte(twoRegistries)},
		want:        pullSecret("reg.test", "wanted"),
	}, {
		name:        "a Secret without an entry for the output's registry is rejected",
		destination: repository,
		data:        pullSecret("other.test", "unrelated"),
	}}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			got, err := ForOutput(tt.destination, &corev1.Secret{Data: tt.data})
			if wantErr := tt.want == nil; wantErr != (err != nil) {
				t.Errorf("got the error %v", err)
			}
			if diff := cmp.Diff(tt.want, got); diff != "" {
				t.Errorf("data (-want +got):\n%s", diff)
			}
		})
	}
}

func TestACredentialNamesTheNamespacesThatHoldIt(t *testing.T) {
	claimsAnother := `{"auths":{"reg.test":{"password":"other","namespaces":"a"}}}`
	api := fakeAPI{secrets: map[string]map[string][]byte{
		"a/pull": pullSecret("reg.test", "same"),
		"b/pull": pullSecret("reg.test", "same"),
		"c/pull": {corev1.DockerConfigJsonKey: []byte(claimsAnother)},
	}}
	reader := NewReader(api, "stocktake", Settings{Namespaces: []string{AnyNamespace}})
	pull := stocktake.Pull{Secrets: []string{"a/pull", "b/pull", "c/pull"}}
	got, _, err := reader.ForImage(t.Context(), pull, nil, []string{"reg.test/app"})
	testenv.Check(t, err)

	want := keyring.Keyring{
		{Scope: "reg.test", Password: "same", Namespaces: "a b"},
		{Scope: "reg.test", Password: "other", Namespaces: "c"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
