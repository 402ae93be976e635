package convert

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

const older, newer = "garage.rajsingh.info/v1beta1", "garage.rajsingh.info/v1beta2"

type object = map[string]any

func convert(t *testing.T, from object, to string) (result object) {
	t.Helper()
	testenv.Check(t, json.Unmarshal(testenv.Must(Object(testenv.Must(json.Marshal(from))(t), to))(t), &result))
	return result
}

func parse(t *testing.T, version, rest string) (parsed object) {
	testenv.Check(t, yaml.Unmarshal([]byte("{apiVersion: "+version+", "+rest+"}"), &parsed))
	return parsed
}

func TestEachShapeHasItsCounterpart(t *testing.T) {
	for hub, spoke := range map[string]string{
		`metadata: {}, spec: {zone: a, storage: {replicas: 3, data: {size: 1Gi}, resources: {limits: {cpu: 1}}}}`://
		`metadata: {}, spec: {zone: a, gateway: false, replicas: 3, storage: {data: {size: 1Gi}}, resources: {limits: {cpu: 1}}}`,
		`metadata: {}, spec: {gateway: {replicas: 2, metadata: {size: 1Gi}}}`: `metadata: {}, spec: {gateway: true, replicas: 2, storage: {metadata: {size: 1Gi}}}`,
		`metadata: {}, spec: {storage: {replicas: 0, nodeLocalPools: [{name: a}]}, gateway: {replicas: 2}}`: `spec: {gateway: false, replicas: 0}, metadata: {annotations: {
  garage.rajsingh.info/v1beta2-node-local-pools: '[{"name":"a"}]', garage.rajsingh.info/v1beta2-gateway-tier: '{"replicas":2}',
  garage.rajsingh.info/v1beta2-only: 'gateway-tier-present,node-local-pools-present'}}`,
	} {
		if diff := cmp.Diff(parse(t, older, spoke), convert(t, parse(t, newer, hub), older)); diff != "" {
			t.Errorf("%s: %s", hub, diff)
		}
	}
}

// some returns an object with a random choice of the fields, each with a random value.
func some(random *rand.Rand, fields string) object {
	values := []any{0.0, 3.0, true, "<text & more>", object{}, object{"size": "1Gi"}, []any{}, []any{object{"name": "a"}}}
	chosen := object{}
	for field := range strings.FieldsSeq(fields) {
		if random.IntN(2) == 0 {
			chosen[field] = values[random.IntN(len(values))]
		}
	}
	return chosen
}

func TestConversionLosesNothingEitherWay(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	maybe := func(spec object, name string, value any) {
		if random.IntN(3) > 0 {
			spec[name] = value
		}
	}
	whole := func(version string, spec object) object {
		metadata := object{"name": "garage"}
		maybe(metadata, "annotations", object{"mine": "kept"})
		return object{"apiVersion": version, "metadata": metadata, "spec": spec, "status": some(random, "phase replicas")}
	}
	for range 5000 {
		// A stored object may have any shape, even the other version's.
		spec := some(random, "zone unknown replicas resources storage gateway")
		maybe(spec, "storage", some(random, "replicas resources metadata data nodeLocalPools unknown"))
		maybe(spec, "gateway", some(random, "replicas resources metadata nodeLocalPools unknown"))
		hub := whole(newer, spec)
		if diff := cmp.Diff(hub, convert(t, convert(t, hub, older), newer)); diff != "" {
			t.Fatalf("from %v: %s", hub, diff)
		}

		// One that is written has passed its schema and the webhook. An empty storage says nothing beside a tier's other fields.
		spec = some(random, "zone unknown replicas resources")
		spec["gateway"] = random.IntN(2) == 0
		if storage := some(random, "metadata data unknown"); len(storage) > 0 || spec["replicas"] == nil && spec["resources"] == nil && spec["gateway"] == false {
			maybe(spec, "storage", storage)
		}
		spoke := whole(older, spec)
		if diff := cmp.Diff(spoke, convert(t, convert(t, spoke, newer), older)); diff != "" {
			t.Fatalf("from %v: %s", spoke, diff)
		}
	}
}
