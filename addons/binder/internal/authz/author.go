// Package authz limits a binding to the permissions of its author, the user who last wrote its spec.
//
// A mutating webhook stores the author in an annotation. The annotation is signed because the CRDs can stay
// installed without the webhook, and anyone could forge an unsigned annotation during that time.
package authz

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	authenticationv1 "k8s.io/api/authentication/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

// Binding is a ServiceBinding or a ServiceBindingRequest.
type Binding interface {
	client.Object
	// Signed returns the spec, which the author's signature covers.
	Signed() any
	// State returns the shared status fields, and the problem found while decoding the spec, if there was one.
	State() (summary *meta.Summary, problem string)
}

// SigningKey is the binder's HMAC key.
type SigningKey []byte

// Sign returns the HMAC-SHA256 of the JSON encoding of parts, in hex.
func (k SigningKey) Sign(parts ...any) string {
	mac := hmac.New(sha256.New, k)
	_ = json.NewEncoder(mac).Encode(parts) // Callers pass only strings and structs of strings, which always encode.
	return hex.EncodeToString(mac.Sum(nil))
}

// signedAuthor is the value of the author annotation.
type signedAuthor struct {
	authenticationv1.UserInfo
	Signature string `json:"signature"`
}

// signAuthor does not sign the binding's name, because a binding that uses generateName has none during admission.
func (k SigningKey) signAuthor(namespace string, binding Binding, user authenticationv1.UserInfo) string {
	return k.Sign("author", namespace, binding.Signed(), user)
}

// Author verifies the binding's author annotation, and returns the user that it names.
func (k SigningKey) Author(binding Binding) (authenticationv1.UserInfo, error) {
	var author signedAuthor
	err := json.Unmarshal([]byte(binding.GetAnnotations()[meta.AuthorAnnotation]), &author)
	expected := k.signAuthor(binding.GetNamespace(), binding, author.UserInfo)

	if err != nil || !hmac.Equal([]byte(author.Signature), []byte(expected)) {
		return authenticationv1.UserInfo{}, reasons.AuthorUnknown.Errorf(
			"This binder has not signed the binding's author. To become the author, use: kubectl annotate --overwrite %s=me",
			meta.AuthorAnnotation)
	}
	return author.UserInfo, nil
}
