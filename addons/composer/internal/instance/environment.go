package instance

import (
	"cmp"
	"encoding/json"
	"os"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
)

// Defaults hold for a definition that has none of its own.
type Defaults struct {
	Fields []v1alpha1.StatusField
	APIRef *v1alpha1.APIRef
}

// ReadEnvironment takes the specification's variables. One that is malformed turns off only what it sets.
func (r *Reconciler) ReadEnvironment(log logr.Logger) {
	const prefix = "COMPOSITION_CONTROLLER_"
	r.API.AuthnURL, r.API.SnowplowURL = os.Getenv("URL_AUTHN"), os.Getenv("URL_SNOWPLOW")
	r.API.TokenFile = cmp.Or(os.Getenv(prefix+"SERVICEACCOUNT_TOKEN_PATH"), "/var/run/secrets/krateo.io/serviceaccount/token")
	if text := os.Getenv(prefix + "STATUS_DATA_TEMPLATE"); text != "" {
		if err := json.Unmarshal([]byte(text), &r.Defaults.Fields); err != nil {
			log.Error(err, "$"+prefix+"STATUS_DATA_TEMPLATE is not a JSON list of forPath and expression, so it projects nothing")
			r.Defaults.Fields = nil
		}
	}
	if name := os.Getenv(prefix + "API_REF_NAME"); name != "" {
		extras := cmp.Or(os.Getenv(prefix+"API_REF_EXTRAS"), "{}")
		r.Defaults.APIRef = &v1alpha1.APIRef{Name: name, Namespace: os.Getenv(prefix + "API_REF_NAMESPACE"), Extras: &runtime.RawExtension{Raw: []byte(extras)}}
	}
}
