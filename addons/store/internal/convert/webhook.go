package convert

import (
	"encoding/json"
	"errors"
	"net/http"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
)

// Webhook answers the API server's ConversionReviews. controller-runtime's would decode into structs, and so lose unknown fields.
func Webhook(w http.ResponseWriter, r *http.Request) {
	var review apiextensions.ConversionReview
	if json.NewDecoder(r.Body).Decode(&review) != nil || review.Request == nil {
		http.Error(w, "this takes a ConversionReview", http.StatusBadRequest)
		return
	}
	response := &apiextensions.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	for _, object := range review.Request.Objects {
		converted, err := Object(object.Raw, review.Request.DesiredAPIVersion)
		if err != nil {
			response.Result = metav1.Status{Status: metav1.StatusFailure, Message: err.Error()}
			break
		}
		response.ConvertedObjects = append(response.ConvertedObjects, runtime.RawExtension{Raw: converted})
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(apiextensions.ConversionReview{TypeMeta: review.TypeMeta, Response: response}) // the API server reports a broken answer
}

// Object converts a whole GarageCluster.
func Object(data []byte, apiVersion string) ([]byte, error) {
	var (
		object      Fields
		from        string
		annotations = map[string]string{}
	)
	if err := errors.Join(json.Unmarshal(data, &object), json.Unmarshal(object["apiVersion"], &from)); err != nil || from == apiVersion {
		return data, err
	}
	object["apiVersion"], _ = json.Marshal(apiVersion)
	metadata, spec := object.takeObject("metadata"), object.takeObject("spec")
	if metadata == nil {
		metadata = Fields{}
	}
	_ = json.Unmarshal(metadata.take("annotations"), &annotations) // it may have none
	if annotations == nil {
		annotations = map[string]string{}
	}
	if spec != nil && apiVersion == v1beta1.GroupVersion.String() {
		ToV1beta1(spec, annotations)
	} else if spec != nil {
		ToV1beta2(spec, annotations)
	}
	if len(annotations) > 0 {
		metadata["annotations"], _ = json.Marshal(annotations)
	}
	object.put("metadata", metadata.encode())
	object.put("spec", spec.encode())
	return object.encode(), nil
}
