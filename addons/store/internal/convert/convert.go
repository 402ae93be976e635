// Package convert converts GarageClusters between v1beta1 and v1beta2. It moves fields without decoding
// them, so unknown fields survive, and a malformed object cannot make a list request fail.
package convert

import (
	"encoding/json"
	"maps"
	"strconv"
	"strings"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
)

// TierFields are at the top level of a v1beta1 spec, and inside a tier in v1beta2.
var TierFields = []string{"replicas", "resources", "podDisruptionBudget", "topologySpreadConstraints"}

const poolsField = "nodeLocalPools"

// toV1beta1 converts a v1beta2 spec in place. What v1beta1 cannot express goes into the annotations.
func toV1beta1(spec fields, annotations map[string]string) {
	removeConversionAnnotations(annotations)
	storage := spec.takeObject("storage")
	gateway := spec.takeObject("gateway")

	// Any field that is left under these names is invalid in v1beta2, but would have a meaning in v1beta1.
	conflicting := fields{}
	spec.moveTo(conflicting, "storage", "gateway")
	spec.moveTo(conflicting, TierFields...)
	if len(conflicting) > 0 {
		annotations[v1beta1.OtherAnnotation] = string(conflicting.encode())
	}

	// v1beta1 has one tier. That is the storage tier if there is one, and otherwise the gateway tier.
	tier := gateway
	if storage != nil {
		tier = storage
		annotateExtraNodes(annotations, gateway.encode(), storage.take(poolsField))
	}
	spec["gateway"] = json.RawMessage(strconv.FormatBool(storage == nil && gateway != nil))

	// An empty storage tier stays as "storage: {}", because nothing else would show that it exists.
	isEmptyStorageTier := storage != nil && len(storage) == 0
	tier.moveTo(spec, TierFields...)
	if len(tier) > 0 || isEmptyStorageTier {
		spec["storage"] = tier.encode()
	}
}

// annotateExtraNodes saves the gateway tier and the pools of a cluster that has a storage tier. Either may be nil.
func annotateExtraNodes(annotations map[string]string, gateway, pools json.RawMessage) {
	var markers []string
	if gateway != nil {
		annotations[v1beta1.GatewayAnnotation] = string(gateway)
		markers = append(markers, "gateway-tier-present")
	}
	if pools != nil {
		annotations[v1beta1.PoolsAnnotation] = string(pools)
		markers = append(markers, "node-local-pools-present")
	}
	if len(markers) > 0 {
		annotations[v1beta1.MarkerAnnotation] = strings.Join(markers, ",")
	}
}

// toV1beta2 is the inverse of toV1beta1.
func toV1beta2(spec fields, annotations map[string]string) {
	isGateway := string(spec.take("gateway")) == "true"
	volumes := spec.takeObject("storage")
	tier := fields{}
	maps.Copy(tier, volumes)
	spec.moveTo(tier, TierFields...)

	if isGateway {
		spec["gateway"] = tier.encode()
	} else {
		tier.put(poolsField, jsonAnnotation(annotations, v1beta1.PoolsAnnotation))
		if volumes != nil || len(tier) > 0 {
			spec["storage"] = tier.encode()
		}
	}
	spec.put("gateway", jsonAnnotation(annotations, v1beta1.GatewayAnnotation))

	// An absent or malformed annotation restores no fields.
	var conflicting fields
	_ = json.Unmarshal(jsonAnnotation(annotations, v1beta1.OtherAnnotation), &conflicting)
	maps.Copy(spec, conflicting)

	removeConversionAnnotations(annotations)
}

// jsonAnnotation returns an annotation's value, or nil if it is absent or not valid JSON.
func jsonAnnotation(annotations map[string]string, key string) json.RawMessage {
	value := json.RawMessage(annotations[key])
	if !json.Valid(value) {
		return nil
	}
	return value
}

// IsConversionAnnotation reports whether the conversion to v1beta1 writes the annotation with this key.
func IsConversionAnnotation(key string) bool {
	switch key {
	case v1beta1.PoolsAnnotation, v1beta1.GatewayAnnotation, v1beta1.OtherAnnotation, v1beta1.MarkerAnnotation:
		return true
	default:
		return false
	}
}

func removeConversionAnnotations(annotations map[string]string) {
	maps.DeleteFunc(annotations, func(key, _ string) bool { return IsConversionAnnotation(key) })
}
