package inject

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "github.com/stocktake-k8s/stocktake/addons/binder/api/v1"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
)

type dice struct{ *rand.Rand }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// maybe leaves a field out, leaves it empty, or gives it some of the items.
func (d dice) maybe(in object, field string, items ...any) {
	if d.IntN(3) > 0 {
		in[field] = slices.DeleteFunc(append([]any{}, items...), func(any) bool { return d.IntN(2) == 0 })
	}
}

// workload often has what a binding would add, and containers whose names do not tell them apart.
func (d dice) workload() *unstructured.Unstructured {
	containers := func() (list []any) {
		for range 1 + d.IntN(3) {
			container := object{"name": pick(d, "a", "b", "c", "", `q"'`)}
			d.maybe(container, "env", object{"name": rootVariable, "value": pick(d, defaultRoot, "/own")}, object{"name": "X", "value": "1"}, object{"name": "Y"})
			d.maybe(container, "envFrom", object{"secretRef": object{"name": "s0", "optional": true}}, object{"configMapRef": object{"name": "s1"}})
			d.maybe(container, "volumeMounts", object{"name": "own", "mountPath": pick(d, "/data", "/data", "/bindings/d1")})
			list = append(list, container)
		}
		return list
	}
	pod := object{"containers": containers()}
	d.maybe(pod, "initContainers", containers()...)
	d.maybe(pod, "volumes", object{"name": "own"})
	template := object{"spec": pod}
	if d.IntN(4) > 0 {
		template["metadata"] = pick(d, object{}, object{"annotations": object{}}, object{"annotations": object{"a": "b"}})
	}
	spec := pick(d, object{}, object{"secret": ""}, object{"secret": "own"}, object{"secret": "s0"}, object{"secret": object{}}, object{"secret": []any{}}, object{"secret": int64(1)})
	spec["template"] = template
	return &unstructured.Unstructured{Object: object{"metadata": pick(d, object{}, object{"annotations": object{"a": "b"}}), "spec": spec}}
}

func (d dice) projection(i int) *Projection {
	p := &Projection{Secret: fmt.Sprint("s", i), Checksum: fmt.Sprint(d.IntN(2))}
	switch d.IntN(3) {
	case 0:
		p.SecretPaths = []podspec.Path{podspec.Fields("spec", pick(d, "secret", "envFrom"))}
	case 1:
		p.Directory, p.Env, p.Only = fmt.Sprint("d", i), pick(d, nil, []v1.EnvMapping{{Name: pick(d, "X", "Z"), Key: "k"}}), pick(d, nil, []string{"a", "b"})
		fallthrough
	default:
		p.Layouts = []Layout{Around(standard)}
	}
	return p
}

func TestBindingAndUnbindingInAnyOrderRestoresAnyWorkload(t *testing.T) {
	bound := 0
	for seed := range uint64(1000) {
		d := dice{rand.New(rand.NewPCG(seed, 0))}
		original := d.workload()
		workload, current := original, map[string]*Projection{}
		step := func(name string, projection *Projection) {
			next, err := Bind(workload, name, projection)
			if reason := reasons.Of(err); err != nil && (projection == nil || reason != reasons.Conflict && reason != reasons.PathNotFound) {
				t.Fatalf("seed %d: %v", seed, err)
			} else if err == nil {
				workload, current[name] = next, projection
			}
			for other, kept := range current { // each is whole, whatever the others have done
				if again, err := Bind(workload, other, kept); err != nil || !cmp.Equal(again, workload) {
					t.Fatalf("seed %d: after %s, %s is not settled: %v\n%s", seed, name, other, err, cmp.Diff(workload, again))
				}
			}
		}
		for range 6 {
			i := d.IntN(3)
			step(fmt.Sprint("b", i), pick(d, d.projection(i), d.projection(i), nil))
		}
		if strings.Contains(fmt.Sprint(workload.Object["spec"]), "binding-") {
			bound++
		}
		for _, i := range d.Perm(3) {
			step(fmt.Sprint("b", i), nil)
		}
		if diff := cmp.Diff(original, workload); diff != "" {
			t.Fatalf("seed %d:\n%s", seed, diff)
		}
	}
	if bound < 300 {
		t.Errorf("only %d workloads were bound", bound)
	}
}

func TestUnbindingKeepsWhatChangedMeanwhile(t *testing.T) {
	with := func(containers ...any) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: object{"metadata": object{}, "spec": object{"template": object{"metadata": object{}, "spec": object{"containers": containers}}}}}
	}
	projection := &Projection{Secret: "s", Checksum: "1", Directory: "d", Layouts: []Layout{Around(standard)}}
	workload, err := Bind(with(object{"name": "a"}, object{"name": "b"}), "b", projection)
	if err != nil {
		t.Fatal(err)
	}
	containers := standard.Find(workload.Object)[0].Value.([]any)
	slices.Reverse(containers)
	first := containers[0].(object)
	first["env"] = append(first["env"].([]any), object{"name": "LATER"})
	if again, _ := Bind(workload, "b", projection); !cmp.Equal(again.Object["spec"], workload.Object["spec"]) {
		t.Errorf("an edit by somebody else restarts the pods again:\n%s", cmp.Diff(workload, again))
	}
	got, _ := Bind(workload, "b", nil)
	if diff := cmp.Diff(with(object{"name": "b", "env": []any{object{"name": "LATER"}}}, object{"name": "a"}), got); diff != "" {
		t.Error(diff)
	}
}

func TestWhatARollbackBringsBackWithoutTheLedgerIsStillRemoved(t *testing.T) {
	pod := object{"containers": []any{object{"name": "a"}}}
	projection := &Projection{Secret: "s", Checksum: "1", Directory: "d", Layouts: []Layout{Around(standard)}}
	workload, _ := Bind(&unstructured.Unstructured{Object: object{"spec": object{"template": object{"metadata": object{}, "spec": pod}}}}, "b", projection)
	workload.SetAnnotations(nil)
	workload, _ = Bind(workload, "b", projection)
	if workload, _ = Bind(workload, "b", nil); strings.Contains(fmt.Sprint(workload), mark("b")) {
		t.Errorf("it is %v", workload)
	}
}
