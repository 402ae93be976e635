// Package convert turns a GarageCluster from one version into the other. It moves fields without
// reading them, so those that it does not know arrive too, and no object can fail a list.
package convert

import (
	"encoding/json"
	"maps"
	"strings"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
)

// Fields are those of a JSON object.
type Fields map[string]json.RawMessage

// take removes a field, and returns it or nil.
func (f Fields) take(name string) json.RawMessage {
	defer delete(f, name)
	return f[name]
}

func (f Fields) put(name string, value json.RawMessage) {
	if value != nil {
		f[name] = value
	}
}

// takeObject is take for a field that is an object. It leaves any other.
func (f Fields) takeObject(name string) (object Fields) {
	if json.Unmarshal(f[name], &object) != nil || object == nil {
		return nil
	}
	delete(f, name)
	return object
}

func (f Fields) encode() json.RawMessage {
	if f == nil {
		return nil
	}
	data, _ := json.Marshal(f) // they came from JSON
	return data
}

// tierFields are at the top of a v1beta1 spec, and within a v1beta2 tier.
var tierFields = []string{"replicas", "resources"}

const pools = "nodeLocalPools"

// ToV1beta1 changes a spec and its annotations in place.
func ToV1beta1(spec Fields, annotations map[string]string) {
	dropReserved(annotations)
	storage, gateway, other := spec.takeObject("storage"), spec.takeObject("gateway"), Fields{}
	for _, name := range append([]string{"storage", "gateway"}, tierFields...) {
		other.put(name, spec.take(name))
	}
	var markers []string
	tier := gateway
	if storage != nil {
		if tier = storage; gateway != nil {
			annotations[v1beta1.GatewayAnnotation], markers = string(gateway.encode()), append(markers, "gateway-tier-present")
		}
		if list := storage.take(pools); list != nil {
			annotations[v1beta1.PoolsAnnotation], markers = string(list), append(markers, "node-local-pools-present")
		}
	}
	if len(markers) > 0 {
		annotations[v1beta1.MarkerAnnotation] = strings.Join(markers, ",")
	}
	if len(other) > 0 {
		annotations[v1beta1.OtherAnnotation] = string(other.encode())
	}
	spec["gateway"], _ = json.Marshal(storage == nil && gateway != nil)
	had := len(tier)
	for _, name := range tierFields {
		spec.put(name, tier.take(name))
	}
	if len(tier) > 0 || storage != nil && had == 0 { // or nothing would show that there is a tier
		spec["storage"] = tier.encode()
	}
}

// ToV1beta2 reverses ToV1beta1.
func ToV1beta2(spec Fields, annotations map[string]string) {
	defer dropReserved(annotations)
	carried := func(name string) json.RawMessage {
		if text := annotations[name]; json.Valid([]byte(text)) {
			return json.RawMessage(text)
		}
		return nil
	}
	gateway, volumes, tier := string(spec.take("gateway")) == "true", spec.takeObject("storage"), Fields{}
	maps.Copy(tier, volumes)
	for _, name := range tierFields {
		tier.put(name, spec.take(name))
	}
	if gateway {
		spec["gateway"] = tier.encode()
	} else if tier.put(pools, carried(v1beta1.PoolsAnnotation)); volumes != nil || len(tier) > 0 {
		spec["storage"] = tier.encode()
	}
	spec.put("gateway", carried(v1beta1.GatewayAnnotation))
	var other Fields
	_ = json.Unmarshal(carried(v1beta1.OtherAnnotation), &other) // there are then none
	maps.Copy(spec, other)
}

// Reserved says whether an annotation is one that conversion writes.
func Reserved(key string) bool {
	return key == v1beta1.PoolsAnnotation || key == v1beta1.GatewayAnnotation || key == v1beta1.OtherAnnotation || key == v1beta1.MarkerAnnotation
}

func dropReserved(annotations map[string]string) {
	maps.DeleteFunc(annotations, func(key, _ string) bool { return Reserved(key) })
}
