package cluster

import (
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/internal/member"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/plan"
)

// provision makes what is missing. It changes nothing that would restart a node.
func (p *pass) provision(ctx context.Context) error {
	secrets, err := p.secrets(ctx)
	if err != nil {
		return err
	}
	if err := p.expose(ctx); err != nil {
		return err
	}
	p.templates = map[string]corev1.PodTemplateSpec{}
	benched := p.world.Benched(true)
	for i, m := range p.members {
		node := &p.world.Nodes[i]
		if runs, err := p.shouldRun(ctx, m, *node); err != nil {
			return err
		} else if runs {
			if err := p.provisionNode(ctx, m, node, secrets, servingValue(m.Name, benched)); err != nil {
				return err
			}
		}
		if err := p.noteID(ctx, m, *node); err != nil {
			return err
		}
	}
	if err := p.provisionPools(ctx, secrets); err != nil {
		return err
	}
	return p.pruneConfigs(ctx)
}

// shouldRun reports whether a member's StatefulSet is to be kept. A leaving node that is down is
// started again, or mended, only to hand over its data.
func (p *pass) shouldRun(ctx context.Context, m member.Member, node plan.Node) (bool, error) {
	switch {
	case m.Spec == nil || node.External || m.Pool() != "":
		return false, nil
	case !node.Leaving || node.View == nil && p.world.RoleOf(node) != nil:
		return true, nil
	case node.Gateway || node.ID == "" || p.world.Layout == nil || p.sets[m.Name] != nil:
		return false, nil
	}
	// It is in mid-drain, unless the cache has yet to see that it was retired.
	var claim corev1.PersistentVolumeClaim
	err := p.APIReader.Get(ctx, client.ObjectKeyFromObject(p.identities[m.Name]), &claim)
	return claim.Annotations[member.IDAnnotation] != "", client.IgnoreNotFound(err)
}

func (p *pass) expose(ctx context.Context) error {
	name, spec := p.cluster.Name, p.cluster.Spec
	s3, storage := port(member.S3Port, spec.S3API.BindPort), member.Selector(name, member.Storage)
	api, every := port(member.AdminPort, spec.Admin.BindPort), member.Selector(name, "")
	optional := func(wanted bool, name string, selector labels.Set, port corev1.ServicePort) error {
		if !wanted {
			return p.DeleteOwned(ctx, p.cluster, &corev1.Service{ObjectMeta: p.named(name)})
		}
		_, err := p.service(ctx, name, selector, port)
		return err
	}
	service, err := p.service(ctx, name, member.Serving(name, ""), s3, api)
	if err = errors.Join(err, optional(spec.Gateway != nil, name+"-"+member.Gateway, member.Serving(name, member.Gateway), s3),
		optional(len(spec.RemoteClusters) > 0, name+"-"+member.AdminPort, every, api)); err != nil {
		return err
	}
	p.services[name] = service
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: p.named(name + "-" + member.Storage)}
	return p.CreateOrUpdate(ctx, p.cluster, budget, func() {
		budget.Labels, budget.Spec.Selector, budget.Spec.MaxUnavailable = labels.Merge(budget.Labels, storage), metav1.SetAsLabelSelector(storage), new(intstr.FromInt32(1))
	})
}

func port(name string, number int32) corev1.ServicePort {
	return corev1.ServicePort{Name: name, Port: number, TargetPort: intstr.FromString(name), Protocol: corev1.ProtocolTCP}
}

// service leaves the type, and with it any node port, to whoever has changed it.
func (p *pass) service(ctx context.Context, name string, selector labels.Set, ports ...corev1.ServicePort) (*corev1.Service, error) {
	service := &corev1.Service{ObjectMeta: p.named(name)}
	return service, p.CreateOrUpdate(ctx, p.cluster, service, func() {
		service.Labels, service.Spec.Selector = labels.Merge(service.Labels, selector), selector
		service.Spec.PublishNotReadyAddresses = ports[0].Name != member.S3Port // no node is ready before they have met
		if !slices.EqualFunc(service.Spec.Ports, ports, func(has, want corev1.ServicePort) bool { has.NodePort = 0; return has == want }) {
			service.Spec.Ports = ports
		}
	})
}

func (p *pass) provisionNode(ctx context.Context, m member.Member, node *plan.Node, secrets member.Secrets, serving string) error {
	own := m.Labels(p.cluster.Name)
	if err := p.claims(ctx, m); err != nil {
		return err
	}
	service, err := p.service(ctx, member.Service(m.Name), own, port(member.RPCPort, p.cluster.Spec.Network.RPCBindPort))
	if err != nil {
		return err
	}
	config, err := m.Config(p.cluster, secrets, service.Spec.ClusterIP)
	if err != nil {
		return err
	}
	if err := p.keepConfig(ctx, config, own); err != nil {
		return err
	}
	template, err := m.Template(p.cluster, p.defaults, config.Name)
	if err != nil {
		return err
	}
	template.Labels[member.ServingLabel] = serving // no part of the revision, since it needs no restart
	p.templates[m.Name], p.services[service.Name] = template, service
	set := &appsv1.StatefulSet{ObjectMeta: p.named(m.Name)}
	err = p.CreateOrUpdate(ctx, p.cluster, set, func() {
		if set.UID == "" {
			// Under OrderedReady a pod that is not ready would never be replaced.
			set.Spec = appsv1.StatefulSetSpec{Selector: metav1.SetAsLabelSelector(own), Template: template, PodManagementPolicy: appsv1.ParallelPodManagement}
		}
		set.Labels, set.Spec.Replicas = labels.Merge(set.Labels, own), new(int32(1))
	})
	if err == nil {
		p.sets[m.Name] = set
		node.Outdated = revision(set.Spec.Template.ObjectMeta) != revision(template.ObjectMeta)
	}
	return err
}

// noteID records a node's ID before it can get a role. A node that has none on record is known to hold nothing.
func (p *pass) noteID(ctx context.Context, m member.Member, node plan.Node) error {
	if node.View == nil || node.ID == p.lastID(m) {
		return nil
	} else if m.Pool() != "" {
		metav1.SetMetaDataAnnotation(&m.Node.ObjectMeta, member.IDAnnotation, node.ID)
		return p.Update(ctx, m.Node)
	}
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: p.named(member.Claim(node.Name, member.Metadata))}
	if err := p.Get(ctx, client.ObjectKeyFromObject(claim), claim); err != nil {
		return err
	}
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, member.IDAnnotation, node.ID)
	return p.Update(ctx, claim)
}

// pruneConfigs removes those that no pod runs with, or is going to.
func (p *pass) pruneConfigs(ctx context.Context) error {
	used := map[string]bool{}
	for _, pod := range p.specs() {
		used[member.ConfigOf(pod)] = true
	}
	for _, template := range p.templates {
		used[member.ConfigOf(template.Spec)] = true
	}
	for name, config := range p.configs {
		if used[name] || config.Labels[member.TierLabel] == "" {
			continue
		} else if err := p.DeleteOwned(ctx, p.cluster, &corev1.ConfigMap{ObjectMeta: p.named(name)}); err != nil {
			return err
		} else if err := p.DeleteOwned(ctx, p.cluster, config); err != nil {
			return err
		}
	}
	return nil
}
