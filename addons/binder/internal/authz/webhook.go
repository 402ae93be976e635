package authz

import (
	"context"
	"encoding/json"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

// Webhook makes the requesting user the author of a binding when they write its spec or overwrite its author
// annotation. Other updates keep the author, so an administrator who adds a label does not lend their permissions.
type Webhook struct {
	SigningKey SigningKey
	Scheme     *runtime.Scheme
}

// Handle implements admission.Handler.
func (w Webhook) Handle(_ context.Context, request admission.Request) admission.Response {
	author, err := w.authorAnnotation(request)
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	var object unstructured.Unstructured
	if err := object.UnmarshalJSON(request.Object.Raw); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if author == "" {
		return admission.Allowed("")
	}

	annotations := object.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[meta.AuthorAnnotation] = author
	object.SetAnnotations(annotations)

	mutated, err := object.MarshalJSON()
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	return admission.PatchResponseFromRaw(request.Object.Raw, mutated)
}

// authorAnnotation returns the value that the author annotation must have after the request. It is empty if the
// binding had no author and the request does not give it one.
func (w Webhook) authorAnnotation(request admission.Request) (string, error) {
	binding, err := w.decode(request, request.Object)
	if err != nil {
		return "", err
	}

	if request.Operation == admissionv1.Update {
		old, err := w.decode(request, request.OldObject)
		if err != nil {
			return "", err
		}
		if w.keepsAuthor(old, binding) {
			return old.GetAnnotations()[meta.AuthorAnnotation], nil
		}
	}

	value, err := json.Marshal(signedAuthor{
		UserInfo:  request.UserInfo,
		Signature: w.SigningKey.signAuthor(request.Namespace, binding, request.UserInfo),
	})
	return string(value), err
}

// keepsAuthor reports whether an update leaves the spec unchanged, and either keeps or drops the author annotation.
func (w Webhook) keepsAuthor(old, updated Binding) bool {
	sameSpec := w.SigningKey.Sign(old.Signed()) == w.SigningKey.Sign(updated.Signed())
	annotation := updated.GetAnnotations()[meta.AuthorAnnotation]
	overwritten := annotation != "" && annotation != old.GetAnnotations()[meta.AuthorAnnotation]
	return sameSpec && !overwritten
}

func (w Webhook) decode(request admission.Request, raw runtime.RawExtension) (Binding, error) {
	object, err := w.Scheme.New(schema.GroupVersionKind(request.Kind))
	binding, ok := object.(Binding)
	if err != nil || !ok {
		return nil, reasons.UnknownKind.Errorf("%s is not a binding", request.Kind)
	}
	return binding, json.Unmarshal(raw.Raw, binding)
}
