package convert

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

const (
	versionV1beta1 = "garage.rajsingh.info/v1beta1"
	versionV1beta2 = "garage.rajsingh.info/v1beta2"
)

type object = map[string]any

func convertTo(t *testing.T, apiVersion string, from object) object {
	t.Helper()
	data := testenv.Must(json.Marshal(from))(t)
	converted := testenv.Must(convertObject(data, apiVersion))(t)

	var result object
	testenv.Check(t, json.Unmarshal(converted, &result))
	return result
}

func parse(t *testing.T, apiVersion, text string) object {
	t.Helper()
	var parsed object
	testenv.Check(t, yaml.Unmarshal([]byte(text), &parsed))
	parsed["apiVersion"] = apiVersion
	return parsed
}

func TestV1beta2ConvertsToOneTier(t *testing.T) {
	tests := []struct {
		name        string
		v1beta2     string
		wantV1beta1 string
	}{
		{
			name: "the storage tier moves to the top level",
			v1beta2: `
metadata: {}
spec: {zone: a, storage: {replicas: 3, data: {size: 1Gi}, resources: {limits: {cpu: 1}}}}`,
			wantV1beta1: `
metadata: {}
spec: {zone: a, gateway: false, replicas: 3, storage: {data: {size: 1Gi}}, resources: {limits: {cpu: 1}}}`,
		},
		{
			name: "a gateway tier without storage moves to the top level",
			v1beta2: `
metadata: {}
spec: {gateway: {replicas: 2, metadata: {size: 1Gi}}}`,
			wantV1beta1: `
metadata: {}
spec: {gateway: true, replicas: 2, storage: {metadata: {size: 1Gi}}}`,
		},
		{
			name: "pools and a second tier move to annotations",
			v1beta2: `
metadata: {}
spec: {storage: {replicas: 0, nodeLocalPools: [{name: a}]}, gateway: {replicas: 2}}`,
			wantV1beta1: `
metadata:
  annotations:
    garage.rajsingh.info/v1beta2-node-local-pools: '[{"name":"a"}]'
    garage.rajsingh.info/v1beta2-gateway-tier: '{"replicas":2}'
    garage.rajsingh.info/v1beta2-only: 'gateway-tier-present,node-local-pools-present'
spec: {gateway: false, replicas: 0}`,
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			got := convertTo(t, versionV1beta1, parse(t, versionV1beta2, test.v1beta2))
			if diff := cmp.Diff(parse(t, versionV1beta1, test.wantV1beta1), got); diff != "" {
				t.Errorf("v1beta1 (-want +got):\n%s", diff)
			}
		})
	}
}

// generator builds random GarageClusters.
type generator struct{ *rand.Rand }

// object returns an object with a random subset of the named fields, each with a random value.
func (g generator) object(names ...string) object {
	values := []any{0.0, 3.0, true, "<text & more>", object{}, object{"size": "1Gi"}, []any{}, []any{object{"name": "a"}}}
	result := object{}
	for _, name := range names {
		if g.IntN(2) == 0 {
			result[name] = values[g.IntN(len(values))]
		}
	}
	return result
}

func (g generator) maybeSet(target object, name string, value any) {
	if g.IntN(3) > 0 {
		target[name] = value
	}
}

func (g generator) cluster(apiVersion string, spec object) object {
	metadata := object{"name": "garage"}
	g.maybeSet(metadata, "annotations", object{"mine": "kept"})
	return object{"apiVersion": apiVersion, "metadata": metadata, "spec": spec, "status": g.object("phase", "replicas")}
}

// v1beta2Cluster returns a stored object, which may have any fields, even those of v1beta1.
func (g generator) v1beta2Cluster() object {
	spec := g.object("zone", "unknown", "replicas", "resources", "podDisruptionBudget", "storage", "gateway")
	tier := slices.Concat(TierFields, []string{"metadata", "nodeLocalPools", "unknown"})
	g.maybeSet(spec, "storage", g.object(append(tier, "data")...))
	g.maybeSet(spec, "gateway", g.object(tier...))
	return g.cluster(versionV1beta2, spec)
}

// v1beta1Cluster returns an object that a client wrote, and that has passed the schema and the webhook.
func (g generator) v1beta1Cluster() object {
	spec := g.object(slices.Concat(TierFields, []string{"zone", "unknown"})...)
	isGateway := g.IntN(2) == 0
	spec["gateway"] = isGateway

	// An empty "storage" survives conversion only if no other field shows that the tier exists.
	storage := g.object("metadata", "data", "unknown")
	hasOtherTierFields := isGateway || slices.ContainsFunc(TierFields, func(name string) bool { return spec[name] != nil })
	if len(storage) > 0 || !hasOtherTierFields {
		g.maybeSet(spec, "storage", storage)
	}
	return g.cluster(versionV1beta1, spec)
}

func TestARoundTripLosesNothing(t *testing.T) {
	g := generator{Rand: rand.New(rand.NewPCG(1, 2))}
	for range 5000 {
		stored := g.v1beta2Cluster()
		got := convertTo(t, versionV1beta2, convertTo(t, versionV1beta1, stored))
		if diff := cmp.Diff(stored, got); diff != "" {
			t.Fatalf("round trip of %v (-want +got):\n%s", stored, diff)
		}

		written := g.v1beta1Cluster()
		got = convertTo(t, versionV1beta1, convertTo(t, versionV1beta2, written))
		if diff := cmp.Diff(written, got); diff != "" {
			t.Fatalf("round trip of %v (-want +got):\n%s", written, diff)
		}
	}
}
