package upload

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/storage/oci"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/storage/s3"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// vaultSecret is a secret's fields. Those that are not text read as empty.
type vaultSecret map[string]json.RawMessage

// engineKeys spell an S3 Secret's keys as Vault's AWS engine does.
var engineKeys = map[string][]string{
	"AWS_ACCESS_KEY_ID": {"access_key"}, "AWS_SECRET_ACCESS_KEY": {"secret_key"}, "AWS_SESSION_TOKEN": {"session_token", "security_token"},
}

func (v vaultSecret) get(key string) string {
	var text string
	for _, spelling := range append([]string{key}, engineKeys[key]...) {
		if json.Unmarshal(v[spelling], &text) == nil && text != "" {
			break
		}
	}
	return strings.TrimRight(text, "\r\n")
}

// openWithVault opens a store with what the injector has put in the environment.
func openWithVault(ctx context.Context, t *task.Task, injected string) (output.Store, error) {
	fail := func(cause string) error {
		return report.Permanent(stocktake.ReasonUploadFailed, "output.vault.path is %s: %s", t.Output.Vault.Path, cause)
	}
	var secret vaultSecret
	if vaultref.Placeholder.MatchString(injected) {
		return nil, fail("the injector's plugin did not run on this node; check its DaemonSet")
	} else if json.Unmarshal([]byte(injected), &secret) != nil {
		return nil, fail("the injector's webhook did not see this pod; check that the add-on is installed")
	}
	if t.Output.Type == kusari.OutputS3 {
		return s3.New(ctx, t.Output, secret.get)
	}
	login := keyring.Credential{Scope: registries.Host(t.Output.Root), Username: secret.get("username"), Password: secret.get("password")}
	if login.Username == "" || login.Password == "" {
		return nil, fail("it needs the fields username and password")
	}
	return oci.New(t.Output, keyring.Keyring{login}, t.Registries)
}
