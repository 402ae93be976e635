// Package webhook is the store add-on's validating admission webhook. It rejects writes that could erase
// a node-local pool or forge one of its GarageNodes.
package webhook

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
	"github.com/stocktake-k8s/stocktake/addons/store/internal/validation"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

// Validator validates GarageClusters and GarageNodes, each in the API version in which it was sent.
type Validator struct {
	// OperatorUser is the only user who may write the GarageNodes of a pool.
	OperatorUser string
}

// Handle implements admission.Handler.
func (v Validator) Handle(_ context.Context, request admission.Request) admission.Response {
	var oldObject, newObject unstructured.Unstructured
	err := json.Unmarshal(request.Object.Raw, &newObject.Object)
	if len(request.OldObject.Raw) > 0 {
		err = errors.Join(err, json.Unmarshal(request.OldObject.Raw, &oldObject.Object))
	}
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}

	// Only additions are rejected. An object that a prototype stored must stay editable to be migrated.
	if added := addedPrototypeKeys(&oldObject, &newObject); len(added) > 0 {
		return admission.Denied(strings.Join(added, ", ") + ": " + validation.MigrationAdvice)
	}

	switch {
	case request.Kind.Kind == "GarageNode":
		err = v.validateNode(&oldObject, &newObject, request.UserInfo.Username)
	case request.Kind.Version == v1beta1.GroupVersion.Version:
		err = validateV1beta1Cluster(&oldObject, &newObject)
	default:
		err = validateV1beta2Cluster(&newObject)
	}
	if err != nil {
		return admission.Denied(err.Error())
	}
	return admission.Allowed("")
}

func (v Validator) validateNode(oldNode, newNode *unstructured.Unstructured, user string) error {
	inPool := isPoolMember(oldNode) || isPoolMember(newNode)
	if inPool && user != v.OperatorUser && protectedFieldsChanged(oldNode, newNode) {
		return errors.New("only the operator writes the GarageNodes of a node-local pool: " +
			"change spec.storage.nodeLocalPools of the GarageCluster, or the Kubernetes node's labels")
	}
	return nil
}

func isPoolMember(node *unstructured.Unstructured) bool {
	return field(node, "spec.backing") == v1beta1.BackingPool ||
		hasField(node, "spec.nodeLocalPoolName") ||
		hasField(node, "spec.kubernetesNodeName")
}

// protectedFieldsChanged reports whether a write changes a GarageNode's spec, node ID or owners. Removing
// all owners does not count, because the garbage collector does that when it orphans an object.
func protectedFieldsChanged(oldNode, newNode *unstructured.Unstructured) bool {
	specChanged := !equality.Semantic.DeepEqual(field(oldNode, "spec"), field(newNode, "spec"))
	idChanged := oldNode.GetAnnotations()[workload.IDAnnotation] != newNode.GetAnnotations()[workload.IDAnnotation]
	owners := newNode.GetOwnerReferences()
	ownersChanged := len(owners) > 0 && !equality.Semantic.DeepEqual(owners, oldNode.GetOwnerReferences())
	return specChanged || idChanged || ownersChanged
}

// validateV1beta1Cluster keeps a v1beta1 client from changing the parts of a spec that only v1beta2 can express.
func validateV1beta1Cluster(oldCluster, newCluster *unstructured.Unstructured) error {
	isCreate := oldCluster.Object == nil
	if isCreate && len(conversionAnnotations(newCluster)) > 0 {
		return fmt.Errorf("the annotations %s* stand for fields of v1beta2: create the object with that apiVersion",
			v1beta1.ReservedPrefix)
	}
	if hasField(oldCluster, "spec.replicas") && !hasField(newCluster, "spec.replicas") {
		return errors.New("spec.replicas cannot be left out, because that could remove the storage tier: " +
			"set it, or use v1beta2")
	}
	if !maps.Equal(conversionAnnotations(oldCluster), conversionAnnotations(newCluster)) {
		return fmt.Errorf("the annotations %s* hold the node-local pools and the gateway tier, "+
			"and cannot be changed or left out: keep them as they were read, or use v1beta2", v1beta1.ReservedPrefix)
	}

	for _, tierField := range slices.Concat(convert.TierFields, []string{"nodeLocalPools"}) {
		name := "spec.storage." + tierField
		if hasField(newCluster, name) && !hasField(oldCluster, name) {
			return fmt.Errorf("%s is a field of v1beta2: use that apiVersion", name)
		}
	}
	return nil
}

func validateV1beta2Cluster(cluster *unstructured.Unstructured) error {
	if len(conversionAnnotations(cluster)) > 0 {
		return fmt.Errorf("the annotations %s* are reserved for showing v1beta2 fields in v1beta1: remove them",
			v1beta1.ReservedPrefix)
	}
	return nil
}

func addedPrototypeKeys(oldObject, newObject *unstructured.Unstructured) []string {
	existing := prototypeKeys(oldObject)
	return slices.DeleteFunc(prototypeKeys(newObject), func(key string) bool { return slices.Contains(existing, key) })
}

// prototypeKeys lists the object's fields, labels and annotations that only the prototypes of pools used.
func prototypeKeys(object *unstructured.Unstructured) []string {
	var keys []string
	for _, name := range validation.PrototypeFields {
		if hasField(object, name) {
			keys = append(keys, name)
		}
	}
	if backing, ok := field(object, "spec.backing").(string); ok && validation.IsPrototypeBacking(backing) {
		keys = append(keys, "spec.backing: "+backing)
	}
	for _, label := range validation.PrototypeLabels {
		if _, ok := object.GetLabels()[label]; ok {
			keys = append(keys, "the label "+label)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(object.GetAnnotations())) {
		if strings.HasPrefix(key, v1beta1.ReservedPrefix) && !convert.IsConversionAnnotation(key) {
			keys = append(keys, "the annotation "+key)
		}
	}
	return keys
}

func conversionAnnotations(object *unstructured.Unstructured) map[string]string {
	annotations := object.GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool { return !convert.IsConversionAnnotation(key) })
	return annotations
}

// field returns the value at a dotted path, or nil.
func field(object *unstructured.Unstructured, dottedPath string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, strings.Split(dottedPath, ".")...)
	return value
}

func hasField(object *unstructured.Unstructured, dottedPath string) bool {
	return field(object, dottedPath) != nil
}
