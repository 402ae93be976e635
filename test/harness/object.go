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
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// AddYAML creates the objects of some YAML in a namespace, until the test ends, and returns the last.
func (c *Cluster) AddYAML(t testing.TB, namespace, text string) (last *unstructured.Unstructured) {
	t.Helper()
	for _, last = range testenv.Must(Decode([]byte("---\n" + text)))(t) {
		last.SetNamespace(namespace)
		c.Add(t, last)
	}
	return last
}

// Has reads an object, and says how a condition of its generation differs from a reason and a part of a message.
func (c *Cluster) Has(t testing.TB, object client.Object, name, reason, part string) error {
	var live unstructured.Unstructured
	live.SetGroupVersionKind(testenv.Must(c.GroupVersionKindFor(object))(t))
	if err := c.Get(t.Context(), client.ObjectKeyFromObject(object), &live); err != nil {
		return err
	}
	var state struct {
		Status struct{ Conditions []metav1.Condition }
	}
	data := testenv.Must(live.MarshalJSON())(t)
	reflect.ValueOf(object).Elem().SetZero() // or it would keep the fields that have gone
	testenv.Check(t, errors.Join(json.Unmarshal(data, object), json.Unmarshal(data, &state)))
	if got := meta.FindStatusCondition(state.Status.Conditions, name); got == nil || got.ObservedGeneration != live.GetGeneration() || got.Reason != reason || !strings.Contains(got.Message, part) {
		return fmt.Errorf("%s has %+v; want %s with %s %q", live.GetName(), state.Status.Conditions, name, reason, part)
	}
	return nil
}

// AwaitCondition waits until Has holds.
func (c *Cluster) AwaitCondition(t testing.TB, object client.Object, name, reason, part string) {
	t.Helper()
	testenv.Eventually(t, func() error { return c.Has(t, object, name, reason, part) })
}

// Merge changes an object's spec by a merge patch, given as YAML.
func (c *Cluster) Merge(t testing.TB, object client.Object, spec string) error {
	patch := testenv.Must(Decode([]byte("kind: Patch\nspec: {" + spec + "}")))(t)[0]
	unstructured.RemoveNestedField(patch.Object, "kind")
	return c.Patch(t.Context(), object, client.RawPatch("application/merge-patch+json", testenv.Must(patch.MarshalJSON())(t)))
}

// AwaitGone waits until an object no longer exists.
func (c *Cluster) AwaitGone(t testing.TB, object client.Object) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if err := c.Get(t.Context(), client.ObjectKeyFromObject(object), object); !apierrors.IsNotFound(err) {
			return cmp.Or(err, fmt.Errorf("it is still there: %+v", object))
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

// AwaitEvent waits for a Kubernetes Event of an object with the reason, and a part of its text.
func (c *Cluster) AwaitEvent(t testing.TB, object client.Object, reason, part string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		var list corev1.EventList
		testenv.Check(t, c.List(t.Context(), &list, client.MatchingFields{"involvedObject.uid": string(object.GetUID()), "reason": reason}))
		if !slices.ContainsFunc(list.Items, func(event corev1.Event) bool { return strings.Contains(event.Message, part) }) {
			return fmt.Errorf("no %s Event says %q: %+v", reason, part, list.Items)
		}
		return nil
	})
}

// AwaitField waits until a field of an object, such as status.phase, prints as want. One that is absent prints as <nil>.
func (c *Cluster) AwaitField(t testing.TB, object *unstructured.Unstructured, path, want string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if err := c.Get(t.Context(), client.ObjectKeyFromObject(object), object); err != nil {
			return err
		} else if got := Field(object, path); got != want {
			return fmt.Errorf("%s of %s is %s, want %s; its status is %v", path, object.GetName(), got, want, object.Object["status"])
		}
		return nil
	})
}

// Field prints one.
func Field(object *unstructured.Unstructured, path string) string {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, strings.Split(path, ".")...)
	return fmt.Sprint(value)
}

// Named returns an object to read into.
func Named(apiVersion, kind, namespace, name string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"namespace": namespace, "name": name}}}
}

// Annotate sets an annotation, or with an empty value removes it.
func (c *Cluster) Annotate(t testing.TB, object client.Object, key, value string) {
	t.Helper()
	patch := fmt.Sprintf(`{"metadata":{"annotations":{%q:%s}}}`, key, strings.Replace(strconv.Quote(value), `""`, "null", 1))
	testenv.Check(t, c.Patch(t.Context(), object, client.RawPatch("application/merge-patch+json", []byte(patch))))
}
