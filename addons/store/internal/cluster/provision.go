package cluster

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/internal/plan"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

// provision creates and updates the cluster's Kubernetes objects. It makes no change that restarts a node.
func (s *scope) provision(ctx context.Context) error {
	if err := s.checkVolumeTypesUnchanged(); err != nil {
		return err
	}
	credentials, err := s.syncCredentials(ctx)
	if err != nil {
		return err
	}
	if err := s.syncClusterServices(ctx); err != nil {
		return err
	}
	if err := s.syncDisruptionBudgets(ctx); err != nil {
		return err
	}
	if err := s.provisionMembers(ctx, credentials); err != nil {
		return err
	}
	if err := s.provisionPools(ctx, credentials); err != nil {
		return err
	}
	return s.pruneConfigs(ctx)
}

func (s *scope) provisionMembers(ctx context.Context, credentials workload.Credentials) error {
	const specAccepted = true
	outOfRotation := s.state.OutOfRotation(specAccepted)
	s.templates = map[string]corev1.PodTemplateSpec{}

	for i, m := range s.members {
		node := &s.state.Nodes[i]
		needed, err := s.needsStatefulSet(ctx, m, *node)
		if err != nil {
			return err
		}
		if needed {
			if err := s.provisionMember(ctx, m, credentials, servingValue(m.Name, outOfRotation)); err != nil {
				return err
			}
			current := workload.Revision(s.statefulSets[m.Name].Spec.Template.ObjectMeta)
			node.Outdated = current != workload.Revision(s.templates[m.Name].ObjectMeta)
		}
		if err := s.recordNodeID(ctx, m, *node); err != nil {
			return err
		}
	}
	return nil
}

// needsStatefulSet reports whether a member's StatefulSet should be created or updated. For a leaving member,
// that is true only if the member is down and still has to hand over its data.
func (s *scope) needsStatefulSet(ctx context.Context, m workload.Member, node plan.Node) (bool, error) {
	switch {
	case m.Spec == nil || node.External || m.InPool():
		return false, nil
	case !node.Leaving:
		return true, nil
	case node.Status == nil && s.state.HasRole(node):
		return true, nil
	case node.Gateway || node.ID == "" || s.state.Layout == nil || s.statefulSets[m.Name] != nil:
		return false, nil
	}

	// The member has a recorded ID but no role and no StatefulSet. Either its drain is unfinished, or it was
	// just retired and the cache is stale. An uncached read tells which.
	var pvc corev1.PersistentVolumeClaim
	err := s.APIReader.Get(ctx, s.metadataPVCKey(m), &pvc)
	return pvc.Annotations[workload.IDAnnotation] != "", client.IgnoreNotFound(err)
}

// provisionMember syncs a member's PVCs, Service, configuration and StatefulSet. serving is the value of
// the serving label in the member's pod template.
func (s *scope) provisionMember(
	ctx context.Context,
	m workload.Member,
	credentials workload.Credentials,
	serving string,
) error {
	if err := s.syncPVCs(ctx, m); err != nil {
		return err
	}

	selector := m.Labels(s.cluster.Name)
	service, err := s.syncRPCService(ctx, m)
	if err != nil {
		return err
	}

	config, err := m.Config(s.cluster, credentials, service)
	if err != nil {
		return err
	}
	if err := s.syncConfig(ctx, config, selector); err != nil {
		return err
	}

	template, err := m.PodTemplate(s.cluster, s.defaults, config.Name)
	if err != nil {
		return err
	}
	// The label is added after the revision is computed, because changing it needs no restart.
	template.Labels[workload.ServingLabel] = serving
	s.templates[m.Name] = template
	return s.syncStatefulSet(ctx, m.Name, selector, template)
}

// syncStatefulSet uses the template only for a new StatefulSet. An existing one gets it from a rollout.
func (s *scope) syncStatefulSet(
	ctx context.Context,
	name string,
	selector labels.Set,
	template corev1.PodTemplateSpec,
) error {
	set := &appsv1.StatefulSet{ObjectMeta: s.objectMeta(name)}
	err := s.CreateOrUpdate(ctx, s.cluster, set, func() {
		if set.UID == "" {
			set.Spec = appsv1.StatefulSetSpec{
				Selector: metav1.SetAsLabelSelector(selector),
				Template: template,
				// With OrderedReady, a pod that is not ready would never be replaced.
				PodManagementPolicy: appsv1.ParallelPodManagement,
			}
		}
		set.Labels = labels.Merge(set.Labels, selector)
		set.Spec.Replicas = new(int32(1))
	})
	if err != nil {
		return err
	}
	s.statefulSets[name] = set
	return nil
}
