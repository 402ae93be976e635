// Package author holds a binding to the rights of whoever wrote it.
//
// A webhook notes the author under a signature. The CRDs outlive the webhook, so a bare note could be forged.
package author

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

// Binding is either kind.
type Binding interface {
	client.Object
	Signed() any
	State() (summary *meta.Summary, problem string)
}

// Key is the binder's secret.
type Key []byte

// Sign returns hex digits that only the key's holder can make from the parts.
func (k Key) Sign(parts ...any) string {
	mac := hmac.New(sha256.New, k)
	_ = json.NewEncoder(mac).Encode(parts) // each is made of texts
	return hex.EncodeToString(mac.Sum(nil))
}

type note struct {
	authenticationv1.UserInfo
	Signature string `json:"signature"`
}

// signature leaves out the name, which a binding with generateName does not have yet.
func (k Key) signature(namespace string, b Binding, user authenticationv1.UserInfo) string {
	return k.Sign("author", namespace, b.Signed(), user)
}

// Of returns who wrote the binding's spec.
func (k Key) Of(b Binding) (authenticationv1.UserInfo, error) {
	var n note
	if json.Unmarshal([]byte(b.GetAnnotations()[meta.AuthorAnnotation]), &n) != nil || !hmac.Equal([]byte(n.Signature), []byte(k.signature(b.GetNamespace(), b, n.UserInfo))) {
		return n.UserInfo, reasons.AuthorUnknown.Errorf("It was written without this binder. To become its author, use: kubectl annotate --overwrite %s=me", meta.AuthorAnnotation)
	}
	return n.UserInfo, nil
}

// Webhook notes the author of a new spec. Any other change keeps the author, so that nobody lends their rights by adding a label.
type Webhook struct {
	Key    Key
	Scheme *runtime.Scheme
}

// Handle implements admission.Handler.
func (w Webhook) Handle(_ context.Context, request admission.Request) admission.Response {
	text, err := w.noteFor(request)
	var object unstructured.Unstructured
	if err == nil {
		err = object.UnmarshalJSON(request.Object.Raw)
	}
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	} else if text == "" {
		return admission.Allowed("")
	}
	annotations := object.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[meta.AuthorAnnotation] = text
	object.SetAnnotations(annotations)
	changed, err := object.MarshalJSON()
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	return admission.PatchResponseFromRaw(request.Object.Raw, changed)
}

func (w Webhook) noteFor(request admission.Request) (string, error) {
	next, err := w.decode(request, request.Object)
	if err != nil {
		return "", err
	}
	if request.Operation == admissionv1.Update {
		old, err := w.decode(request, request.OldObject)
		if err != nil {
			return "", err
		}
		had, has := old.GetAnnotations()[meta.AuthorAnnotation], next.GetAnnotations()[meta.AuthorAnnotation]
		if w.Key.Sign(old.Signed()) == w.Key.Sign(next.Signed()) && (has == had || has == "") {
			return had, nil
		}
	}
	text, err := json.Marshal(note{UserInfo: request.UserInfo, Signature: w.Key.signature(request.Namespace, next, request.UserInfo)})
	return string(text), err
}

func (w Webhook) decode(request admission.Request, raw runtime.RawExtension) (Binding, error) {
	object, err := w.Scheme.New(schema.GroupVersionKind(request.Kind))
	binding, ok := object.(Binding)
	if err != nil || !ok {
		return nil, reasons.UnknownKind.Errorf("%s is not a binding", request.Kind)
	}
	return binding, json.Unmarshal(raw.Raw, binding)
}
