package instance

import (
	"cmp"
	"encoding/json"
	"os"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
)

const (
	envKrateoNamespace    = "KRATEO_NAMESPACE"
	envAuthnURL           = "URL_AUTHN"
	envSnowplowURL        = "URL_SNOWPLOW"
	envTokenPath          = "COMPOSITION_CONTROLLER_SERVICEACCOUNT_TOKEN_PATH"
	envStatusDataTemplate = "COMPOSITION_CONTROLLER_STATUS_DATA_TEMPLATE"
	envAPIRefName         = "COMPOSITION_CONTROLLER_API_REF_NAME"
	envAPIRefNamespace    = "COMPOSITION_CONTROLLER_API_REF_NAMESPACE"
	envAPIRefExtras       = "COMPOSITION_CONTROLLER_API_REF_EXTRAS"

	defaultTokenPath = "/var/run/secrets/krateo.io/serviceaccount/token"
)

// projectionDefaults apply to a definition that does not set statusDataTemplate or apiRef.
type projectionDefaults struct {
	fields []v1alpha1.StatusField
	apiRef *v1alpha1.APIRef
}

// ReadEnvironment configures status projection and global.krateoNamespace from environment variables.
// A malformed variable disables only the setting that it holds.
func (r *Reconciler) ReadEnvironment(log logr.Logger) {
	r.krateoNamespace = os.Getenv(envKrateoNamespace)
	r.restActions.AuthnURL = os.Getenv(envAuthnURL)
	r.restActions.SnowplowURL = os.Getenv(envSnowplowURL)
	r.restActions.TokenFile = cmp.Or(os.Getenv(envTokenPath), defaultTokenPath)

	if text := os.Getenv(envStatusDataTemplate); text != "" {
		if err := json.Unmarshal([]byte(text), &r.defaults.fields); err != nil {
			log.Error(err, "Ignoring $"+envStatusDataTemplate+", which is not a JSON list of forPath and expression")
			r.defaults.fields = nil
		}
	}

	if name := os.Getenv(envAPIRefName); name != "" {
		extras := cmp.Or(os.Getenv(envAPIRefExtras), "{}")
		r.defaults.apiRef = &v1alpha1.APIRef{
			Name:      name,
			Namespace: os.Getenv(envAPIRefNamespace),
			Extras:    &runtime.RawExtension{Raw: []byte(extras)},
		}
	}
}
