package projector

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "github.com/stocktake-k8s/stocktake/addons/binder/api/v1"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
)

const bindingCount = 3

// generator makes random workloads and projections.
type generator struct {
	*rand.Rand
	rootValues map[RootSource]string
}

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// maybeSetList either leaves the field unset, or sets it to a random, possibly empty, subset of the items.
func (g generator) maybeSetList(parent object, field string, items ...any) {
	if g.IntN(3) > 0 {
		parent[field] = slices.DeleteFunc(append([]any{}, items...), func(any) bool { return g.IntN(2) == 0 })
	}
}

// containers often have duplicate or missing names, and often already have what a binding would add.
func (g generator) containers() []any {
	var containers []any
	for range 1 + g.IntN(3) {
		c := object{"name": pick(g, "a", "b", "c", "", `q"'`)}
		g.maybeSetList(c, "env",
			object{"name": rootEnvVar, "value": pick(g, defaultRoot, "/custom")},
			object{"name": "X", "value": "1"},
			object{"name": "Y"})
		g.maybeSetList(c, "envFrom",
			object{"secretRef": object{"name": "s0", "optional": true}},
			object{"configMapRef": object{"name": "s1"}})
		g.maybeSetList(c, "volumeMounts", object{"name": "data", "mountPath": pick(g, "/data", "/data", "/bindings/d1")})
		containers = append(containers, c)
	}
	return containers
}

func (g generator) workload() *unstructured.Unstructured {
	podSpec := object{"containers": g.containers()}
	g.maybeSetList(podSpec, "initContainers", g.containers()...)
	g.maybeSetList(podSpec, "volumes", object{"name": "data"})

	template := object{"spec": podSpec}
	if g.IntN(4) > 0 {
		template["metadata"] = pick(g, object{}, object{"annotations": object{}}, object{"annotations": object{"a": "b"}})
	}

	spec := pick(g,
		object{},
		object{"secret": ""},
		object{"secret": "existing"},
		object{"secret": "s0"},
		object{"secret": object{}},
		object{"secret": []any{}},
		object{"secret": int64(1)})
	spec["template"] = template

	metadata := pick(g, object{}, object{"annotations": object{"a": "b"}})
	return &unstructured.Unstructured{Object: object{"metadata": metadata, "spec": spec}}
}

func (g generator) projection(binding int) *Projection {
	p := &Projection{SecretName: fmt.Sprint("s", binding), Checksum: fmt.Sprint(g.IntN(2))}
	switch pick(g, "secret path", "files", "envFrom") {
	case "secret path":
		p.SecretPaths = []podspec.Path{podspec.Fields("spec", pick(g, "secret", "envFrom"))}
	case "files":
		p.Layouts = deploymentLayouts
		p.Directory = fmt.Sprint("d", binding)
		p.Env = pick(g, nil, []v1.EnvMapping{{Name: pick(g, "X", "Z"), Key: "k"}})
		p.RootValues = g.rootValues
		p.ContainerNames = pick(g, nil, []string{"a", "b"})
	default:
		p.Layouts = deploymentLayouts
	}
	return p
}

// simulation applies a sequence of projections to one workload.
type simulation struct {
	t           *testing.T
	seed        uint64
	workload    *unstructured.Unstructured
	projections map[string]*Projection
}

// apply binds or unbinds the workload, and then checks that every binding is still fully applied.
func (s *simulation) apply(binding int, projection *Projection) {
	id := fmt.Sprint("b", binding)
	updated, err := Apply(s.workload, id, projection)

	reason := reasons.Of(err)
	mayBeRejected := projection != nil && (reason == reasons.Conflict || reason == reasons.PathNotFound)
	if err != nil && !mayBeRejected {
		s.t.Fatalf("seed %d: %v", s.seed, err)
	}
	if err == nil {
		s.workload = updated
		s.projections[id] = projection
	}

	for otherID, otherProjection := range s.projections {
		again, err := Apply(s.workload, otherID, otherProjection)
		if err != nil || !cmp.Equal(again, s.workload) {
			s.t.Fatalf("seed %d: after %s, applying %s again is not a no-op: %v\n%s",
				s.seed, id, otherID, err, cmp.Diff(s.workload, again))
		}
	}
}

func TestBindingAndUnbindingInAnyOrderRestoresAnyWorkload(t *testing.T) {
	changedPodTemplates := 0
	for seed := range uint64(1000) {
		g := generator{Rand: rand.New(rand.NewPCG(seed, 0))}
		g.rootValues = pick(g, nil, map[RootSource]string{{Name: "s1", Key: rootEnvVar}: "/configured"})
		original := g.workload()
		s := simulation{t: t, seed: seed, workload: original, projections: map[string]*Projection{}}

		for range 6 {
			binding := g.IntN(bindingCount)
			s.apply(binding, pick(g, g.projection(binding), g.projection(binding), nil))
		}
		if !cmp.Equal(podTemplate(original), podTemplate(s.workload)) {
			changedPodTemplates++
		}

		for _, binding := range g.Perm(bindingCount) {
			s.apply(binding, nil)
		}
		if diff := cmp.Diff(original, s.workload); diff != "" {
			t.Fatalf("seed %d: the workload was not restored (-want +got):\n%s", seed, diff)
		}
	}

	if changedPodTemplates < 300 {
		t.Errorf("only %d pod templates were bound, so the test proves little", changedPodTemplates)
	}
}
