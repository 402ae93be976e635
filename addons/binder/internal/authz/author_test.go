package authz

import (
	"encoding/json"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/binder/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

var testKey = SigningKey("0123456789abcdef")

// signedByAnn is a fixed value, because a change to the signature would invalidate every binding in a cluster.
const signedByAnn = `{"username":"ann",` +
	`"signature":"8a63b17520f0f50c19050874c17d268dfeb041cdf4fa34ebf78e2c54ffbc2f62"}`

type request = v1alpha1.ServiceBindingRequest

func newRequestByAnn() *request {
	return &request{
		TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "ServiceBindingRequest"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   "prod",
			Annotations: map[string]string{meta.AuthorAnnotation: signedByAnn},
		},
		Spec: v1alpha1.ServiceBindingRequestSpec{
			BackingServiceSelectors: []v1alpha1.BackingServiceSelector{{Kind: "Secret", ResourceRef: "db"}},
		},
	}
}

func TestTheSignatureCoversTheNamespaceAndTheSpec(t *testing.T) {
	tests := []struct {
		name      string
		change    func(*request)
		wantValid bool
	}{
		{name: "unchanged", change: func(*request) {}, wantValid: true},
		{name: "another name", change: func(r *request) { r.Name = "generated" }, wantValid: true},
		{name: "another namespace", change: func(r *request) { r.Namespace = "dev" }},
		{name: "another spec", change: func(r *request) { r.Spec.EnvVarPrefix = "X" }},
		{name: "no annotation", change: func(r *request) { r.Annotations = nil }},
	}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			binding := newRequestByAnn()
			tc.change(binding)

			author, err := testKey.Author(binding)
			if tc.wantValid && (err != nil || author.Username != "ann") {
				t.Errorf("got author %q and error %v, want ann", author.Username, err)
			}
			if !tc.wantValid && reasons.Of(err) != reasons.AuthorUnknown {
				t.Errorf("got error %v, want reason AuthorUnknown", err)
			}
		})
	}
}

func TestAnUpdateChangesTheAuthorOnlyIfItWritesTheSpecOrTheAnnotation(t *testing.T) {
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	webhook := Webhook{SigningKey: testKey, Scheme: scheme}

	tests := []struct {
		name       string
		update     func(*request)
		wantAuthor string
	}{
		{name: "add a label", update: func(r *request) { r.Labels = map[string]string{"a": "b"} }, wantAuthor: "ann"},
		{name: "drop the annotation", update: func(r *request) { r.Annotations = nil }, wantAuthor: "ann"},
		{name: "change the spec", update: func(r *request) { r.Spec.EnvVarPrefix = "X" }, wantAuthor: "bob"},
		{name: "annotate", update: func(r *request) { r.Annotations[meta.AuthorAnnotation] = "me" }, wantAuthor: "bob"},
	}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			updated := newRequestByAnn()
			tc.update(updated)

			annotation, err := webhook.authorAnnotation(admission.Request{AdmissionRequest: admissionv1.AdmissionRequest{
				Operation: admissionv1.Update,
				Kind:      metav1.GroupVersionKind(updated.GroupVersionKind()),
				Namespace: updated.Namespace,
				UserInfo:  authenticationv1.UserInfo{Username: "bob"},
				OldObject: encode(t, newRequestByAnn()),
				Object:    encode(t, updated),
			}})
			if err != nil {
				t.Fatal(err)
			}

			updated.Annotations = map[string]string{meta.AuthorAnnotation: annotation}
			if author, err := testKey.Author(updated); err != nil || author.Username != tc.wantAuthor {
				t.Errorf("got author %q and error %v, want %s", author.Username, err, tc.wantAuthor)
			}
		})
	}
}

func encode(t *testing.T, binding *request) runtime.RawExtension {
	t.Helper()
	raw, err := json.Marshal(binding)
	if err != nil {
		t.Fatal(err)
	}
	return runtime.RawExtension{Raw: raw}
}
