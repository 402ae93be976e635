package credential

import (
	"strings"
	"testing"

	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

func TestWhatWasNotReadInAnUnlistedNamespaceIsNamedOnce(t *testing.T) {
	for want, secrets := range map[string][]string{"the ServiceAccount team/default": nil, "the pull secret team/login": {"team/login"}} {
		pull := stocktake.Pull{Secrets: secrets, ServiceAccounts: []string{"team/default"}}
		_, hints, err := NewReader(nil, "stocktake", Settings{Namespaces: []string{"other"}}).ForImage(t.Context(), pull, nil, []string{"reg.test/app"})
		if err != nil || len(hints) != 1 || !strings.HasPrefix(hints[0], want) || !strings.Contains(hints[0], "pullSecrets.namespaces") {
			t.Errorf("%s: got %q, %v", want, hints, err)
		}
	}
}
