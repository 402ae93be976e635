package store

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// The counts for garage-operator's commit 96ce196.
const (
	sampleCount         = 40
	acceptedSampleCount = 40
)

// No pods run here. TestLongGarageOperatorsSamplesServeObjects in test/e2e runs the clusters and the nodes.
func TestGarageOperatorsSamplesAreAcceptedWholeOrRefusedByName(t *testing.T) {
	t.Parallel()
	files := harness.GarageSampleFiles(t)
	// The samples' hosts are replaced, so that every call stays on loopback.
	loopback := newFixture(t).adminURL

	total, accepted := 0, 0
	for _, file := range files {
		file = file.With("adminApiEndpoint", loopback).With("address", "127.0.0.1")
		for _, object := range addSamples(t, file) {
			total++
			refusal := awaitRefusal(t, object)
			if refusal == "" {
				accepted++
				continue
			}
			t.Logf("%s: the %s %s is refused: %s", file.Name, object.GetKind(), object.GetName(), refusal)
			if !strings.Contains(refusal, "spec.") {
				t.Error("that message names no field")
			}
		}
	}
	t.Logf("%d objects: %d accepted, %d refused by name", total, accepted, total-accepted)
	if total != sampleCount || accepted != acceptedSampleCount {
		t.Errorf("want %d of %d accepted", acceptedSampleCount, sampleCount)
	}
}

// addSamples creates a file's objects in a new namespace, and returns those of the store's kinds.
func addSamples(t *testing.T, file harness.GarageSampleFile) (samples []*unstructured.Unstructured) {
	namespace := cluster.Namespace(t)
	if strings.Contains(file.Name, "garagenode") {
		addGarageCluster(t, namespace, "garage", "layoutPolicy: Manual")
		cluster.AddYAML(t, namespace, "{apiVersion: v1, kind: ServiceAccount, "+
			"metadata: {name: garage-node, labels: {"+v1beta1.AllowNodesLabel+": 'true'}}}")
	}

	for _, object := range file.Objects(t, namespace) {
		if object.GroupVersionKind().Group != meta.Group {
			continue
		}
		written := object.DeepCopy()
		cluster.Add(t, object)
		if !isSubset(written.Object["spec"], object.Object["spec"]) {
			t.Errorf("%s: the spec %v was stored as %v", file.Name, written.Object["spec"], object.Object["spec"])
		}
		samples = append(samples, object)
	}
	return samples
}

// isSubset reports whether stored has every value of written. It may have defaults as well.
func isSubset(written, stored any) bool {
	switch written := written.(type) {
	case map[string]any:
		fields, ok := stored.(map[string]any)
		for name, value := range written {
			ok = ok && isSubset(value, fields[name])
		}
		return ok
	case []any:
		items, _ := stored.([]any)
		ok := len(items) == len(written)
		for i, item := range written {
			ok = ok && isSubset(item, items[i])
		}
		return ok
	default:
		return reflect.DeepEqual(written, stored)
	}
}

// awaitRefusal waits for the operator's verdict on an object. It returns "" unless that is InvalidSpec.
func awaitRefusal(t *testing.T, object *unstructured.Unstructured) (message string) {
	testenv.Eventually(t, func() error {
		if err := cluster.Get(t.Context(), client.ObjectKeyFromObject(object), object); err != nil {
			return err
		}
		var live struct{ Status meta.Summary }
		testenv.Check(t, json.Unmarshal(testenv.Must(object.MarshalJSON())(t), &live))

		// A GarageNode's spec is checked only once its cluster is known.
		ready := apimeta.FindStatusCondition(live.Status.Conditions, meta.ConditionReady)
		if ready == nil || object.GetKind() == "GarageNode" && ready.Reason == "ClusterNotFound" {
			return fmt.Errorf("the %s %s has the status %+v", object.GetKind(), object.GetName(), live.Status)
		}
		if ready.Reason == "InvalidSpec" {
			message = ready.Message
		}
		return nil
	})
	return message
}
