package convert

import (
	"encoding/json"
	"net/http"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
)

// Webhook handles the API server's ConversionReviews. controller-runtime's conversion webhook is not used,
// because it decodes objects into structs and so drops unknown fields.
func Webhook(w http.ResponseWriter, r *http.Request) {
	var review apiextensions.ConversionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "the request body must be a ConversionReview", http.StatusBadRequest)
		return
	}

	reply := apiextensions.ConversionReview{TypeMeta: review.TypeMeta, Response: convertAll(review.Request)}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(reply) // The API server reports an incomplete response.
}

func convertAll(request *apiextensions.ConversionRequest) *apiextensions.ConversionResponse {
	response := &apiextensions.ConversionResponse{
		UID:    request.UID,
		Result: metav1.Status{Status: metav1.StatusSuccess},
	}
	for _, object := range request.Objects {
		converted, err := convertObject(object.Raw, request.DesiredAPIVersion)
		if err != nil {
			response.Result = metav1.Status{Status: metav1.StatusFailure, Message: err.Error()}
			break
		}
		response.ConvertedObjects = append(response.ConvertedObjects, runtime.RawExtension{Raw: converted})
	}
	return response
}

// convertObject converts the JSON of a GarageCluster to the given API version.
func convertObject(data []byte, apiVersion string) ([]byte, error) {
	var object fields
	if err := json.Unmarshal(data, &object); err != nil {
		return nil, err
	}
	var currentVersion string
	if err := json.Unmarshal(object["apiVersion"], &currentVersion); err != nil {
		return nil, err
	}
	if currentVersion == apiVersion {
		return data, nil
	}

	metadata := object.takeObject("metadata")
	if metadata == nil {
		metadata = fields{}
	}
	annotations := takeAnnotations(metadata)
	if spec := object.takeObject("spec"); spec != nil {
		if apiVersion == v1beta1.GroupVersion.String() {
			toV1beta1(spec, annotations)
		} else {
			toV1beta2(spec, annotations)
		}
		object["spec"] = spec.encode()
	}

	// Encoding strings cannot fail.
	if len(annotations) > 0 {
		metadata["annotations"], _ = json.Marshal(annotations)
	}
	object["apiVersion"], _ = json.Marshal(apiVersion)
	object["metadata"] = metadata.encode()
	return object.encode(), nil
}

// takeAnnotations removes the annotations from an object's metadata. It never returns nil.
func takeAnnotations(metadata fields) map[string]string {
	var annotations map[string]string
	_ = json.Unmarshal(metadata.take("annotations"), &annotations) // The object may have no annotations.
	if annotations == nil {
		return map[string]string{}
	}
	return annotations
}
