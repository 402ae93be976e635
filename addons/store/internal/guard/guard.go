// Package guard is the store's validating webhook. It refuses what could lose a pool, or forge one of its nodes.
package guard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/convert"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/member"
)

// Webhook handles GarageClusters and GarageNodes, each in the version that it was sent in.
type Webhook struct {
	// Operator is the user that may write a pool's GarageNodes.
	Operator string
}

type object = *unstructured.Unstructured

// Handle implements admission.Handler.
func (w Webhook) Handle(_ context.Context, request admission.Request) admission.Response {
	is, was := &unstructured.Unstructured{}, &unstructured.Unstructured{}
	err := json.Unmarshal(request.Object.Raw, &is.Object)
	if len(request.OldObject.Raw) > 0 {
		err = errors.Join(err, json.Unmarshal(request.OldObject.Raw, &was.Object))
	}
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	// What a prototype has stored can still be edited, as its migration needs.
	if added := slices.DeleteFunc(prototypeKeys(is), func(key string) bool { return slices.Contains(prototypeKeys(was), key) }); len(added) > 0 {
		return admission.Denied(strings.Join(added, ", ") + ": " + member.Migration)
	}
	switch {
	case request.Kind.Kind == "GarageNode":
		err = w.checkNode(is, was, request.UserInfo.Username)
	case request.Kind.Version == v1beta1.GroupVersion.Version:
		err = checkOlder(is, was)
	case len(reserved(is)) > 0:
		err = fmt.Errorf("the annotations %s* are how v1beta1 shows this version's fields: remove them", v1beta1.ReservedPrefix)
	}
	if err != nil {
		return admission.Denied(err.Error())
	}
	return admission.Allowed("")
}

func field(o object, path string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(o.Object, strings.Split(path, ".")...)
	return value
}

func reserved(o object) map[string]string {
	annotations := o.GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool { return !convert.Reserved(key) })
	return annotations
}

func (w Webhook) checkNode(is, was object, user string) error {
	pooled := func(o object) bool {
		return field(o, "spec.backing") == v1beta1.BackingPool || field(o, "spec.nodeLocalPoolName") != nil || field(o, "spec.kubernetesNodeName") != nil
	}
	// The garbage collector may take an owner away.
	changed := !equality.Semantic.DeepEqual(field(is, "spec"), field(was, "spec")) || is.GetAnnotations()[member.IDAnnotation] != was.GetAnnotations()[member.IDAnnotation] ||
		len(is.GetOwnerReferences()) > 0 && !equality.Semantic.DeepEqual(is.GetOwnerReferences(), was.GetOwnerReferences())
	if user != w.Operator && changed && (pooled(is) || pooled(was)) {
		return errors.New("only the operator writes the GarageNodes of a node-local pool: change spec.storage.nodeLocalPools of the GarageCluster, or the Kubernetes node's labels")
	}
	return nil
}

// checkOlder keeps a v1beta1 client from changing what it cannot see.
func checkOlder(is, was object) error {
	if len(reserved(is)) > 0 && was.Object == nil {
		return fmt.Errorf("the annotations %s* stand for fields of v1beta2: create it with that apiVersion", v1beta1.ReservedPrefix)
	} else if field(was, "spec.replicas") != nil && field(is, "spec.replicas") == nil {
		return errors.New("spec.replicas cannot be left out, since it may be all that shows the storage tier: set it, or use v1beta2")
	} else if !maps.Equal(reserved(is), reserved(was)) {
		return fmt.Errorf("the annotations %s* hold the node-local pools and the gateway tier, and cannot be changed or left out: keep them as they were read, or use v1beta2", v1beta1.ReservedPrefix)
	}
	for _, path := range []string{"spec.storage.replicas", "spec.storage.resources", "spec.storage.nodeLocalPools"} {
		if field(is, path) != nil && field(was, path) == nil {
			return fmt.Errorf("%s is a field of v1beta2: use that apiVersion", path)
		}
	}
	return nil
}

// prototypeKeys lists what only unreleased prototypes of the pools had.
func prototypeKeys(o object) (found []string) {
	for _, path := range member.PrototypeFields {
		if field(o, path) != nil {
			found = append(found, path)
		}
	}
	if backing := field(o, "spec.backing"); backing == "StoragePool" || backing == "NodePool" {
		found = append(found, fmt.Sprint("spec.backing: ", backing))
	}
	for _, label := range member.PrototypeLabels {
		if _, has := o.GetLabels()[label]; has {
			found = append(found, "the label "+label)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(o.GetAnnotations())) {
		if strings.HasPrefix(key, v1beta1.ReservedPrefix) && !convert.Reserved(key) {
			found = append(found, "the annotation "+key)
		}
	}
	return found
}
