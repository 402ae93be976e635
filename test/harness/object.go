package harness

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// AddYAML creates the objects of a YAML stream in a namespace, and deletes them when the test ends. It returns the
// last object.
func (c *Cluster) AddYAML(t testing.TB, namespace, text string) (last *unstructured.Unstructured) {
	t.Helper()
	// The separator keeps the decoder from reading flow-style YAML as JSON.
	for _, object := range testenv.Must(Decode([]byte("---\n" + text)))(t) {
		object.SetNamespace(namespace)
		c.Add(t, object)
		last = object
	}
	return last
}

// Has refreshes object from the cluster. It returns an error unless the condition is up to date with the object's
// generation, has the reason, and has a message that contains part.
func (c *Cluster) Has(t testing.TB, object client.Object, conditionType, reason, part string) error {
	var live unstructured.Unstructured
	live.SetGroupVersionKind(testenv.Must(c.GroupVersionKindFor(object))(t))
	if err := c.Get(t.Context(), client.ObjectKeyFromObject(object), &live); err != nil {
		return err
	}

	var state struct {
		Status struct{ Conditions []metav1.Condition }
	}
	data := testenv.Must(live.MarshalJSON())(t)
	reflect.ValueOf(object).Elem().SetZero() // Unmarshal would otherwise keep fields that have been removed.
	testenv.Check(t, errors.Join(json.Unmarshal(data, object), json.Unmarshal(data, &state)))

	conditions := state.Status.Conditions
	got := meta.FindStatusCondition(conditions, conditionType)
	upToDate := got != nil && got.ObservedGeneration == live.GetGeneration()
	if !upToDate || got.Reason != reason || !strings.Contains(got.Message, part) {
		return fmt.Errorf("%s has %+v; want %s with %s %q", live.GetName(), conditions, conditionType, reason, part)
	}
	return nil
}

// AwaitCondition waits until Has returns nil.
func (c *Cluster) AwaitCondition(t testing.TB, object client.Object, conditionType, reason, part string) {
	t.Helper()
	testenv.Eventually(t, func() error { return c.Has(t, object, conditionType, reason, part) })
}

// Merge applies a JSON merge patch to an object's spec. The patch is given as flow-style YAML without its braces.
func (c *Cluster) Merge(t testing.TB, object client.Object, spec string) error {
	patch := testenv.Must(Decode([]byte("kind: Patch\nspec: {" + spec + "}")))(t)[0]
	unstructured.RemoveNestedField(patch.Object, "kind")
	return c.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, testenv.Must(patch.MarshalJSON())(t)))
}

// AwaitGone waits until an object no longer exists.
func (c *Cluster) AwaitGone(t testing.TB, object client.Object) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if err := c.Get(t.Context(), client.ObjectKeyFromObject(object), object); !apierrors.IsNotFound(err) {
			return cmp.Or(err, fmt.Errorf("the object still exists: %+v", object))
		}
		return nil
	})
}

// Secret returns a Secret's values.
func (c *Cluster) Secret(t testing.TB, namespace, name string) map[string]string {
	t.Helper()
	var secret corev1.Secret
	testenv.Check(t, c.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, &secret))
	values := map[string]string{}
	for key, value := range secret.Data {
		values[key] = string(value)
	}
	return values
}

// AwaitEvent waits until the object has a Kubernetes Event with the reason, and a message that contains part.
func (c *Cluster) AwaitEvent(t testing.TB, object client.Object, reason, part string) {
	t.Helper()
	selector := client.MatchingFields{"involvedObject.uid": string(object.GetUID()), "reason": reason}
	containsPart := func(event corev1.Event) bool { return strings.Contains(event.Message, part) }
	testenv.Eventually(t, func() error {
		var list corev1.EventList
		testenv.Check(t, c.List(t.Context(), &list, selector))
		if !slices.ContainsFunc(list.Items, containsPart) {
			return fmt.Errorf("no %s Event contains %q: %+v", reason, part, list.Items)
		}
		return nil
	})
}

// AwaitField refreshes object until Field returns want for the path.
func (c *Cluster) AwaitField(t testing.TB, object *unstructured.Unstructured, path, want string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if err := c.Get(t.Context(), client.ObjectKeyFromObject(object), object); err != nil {
			return err
		}
		if got := Field(object, path); got != want {
			status := object.Object["status"]
			return fmt.Errorf("%s of %s is %s, want %s; its status is %v", path, object.GetName(), got, want, status)
		}
		return nil
	})
}

// Field formats the value at a dotted path, such as status.phase. It returns "<nil>" for an absent field.
func Field(object *unstructured.Unstructured, path string) string {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, strings.Split(path, ".")...)
	return fmt.Sprint(value)
}

// Named returns an unstructured object that has only its type and its name.
func Named(apiVersion, kind, namespace, name string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": apiVersion,
		"kind":       kind,
		"metadata":   map[string]any{"namespace": namespace, "name": name},
	}}
}

// Annotate sets an annotation. An empty value removes it.
func (c *Cluster) Annotate(t testing.TB, object client.Object, key, value string) {
	t.Helper()
	jsonValue := "null"
	if value != "" {
		jsonValue = strconv.Quote(value)
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, key, jsonValue)
	testenv.Check(t, c.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, patch)))
}
