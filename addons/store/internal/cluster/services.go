package cluster

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

// syncClusterServices maintains the Services that do not belong to a single member.
func (s *scope) syncClusterServices(ctx context.Context) error {
	name, spec := s.cluster.Name, s.cluster.Spec
	s3Port := servicePort(workload.S3Port, spec.S3API.BindPort)
	adminPort := servicePort(workload.AdminPort, spec.Admin.BindPort)
	allNodes := workload.ClusterLabels(name)
	servingGateways := workload.OnlyServing(workload.TierLabels(name, workload.TierGateway))
	isFederated := len(spec.RemoteClusters) > 0

	service, clientErr := s.syncService(ctx, name, workload.OnlyServing(allNodes), s3Port, adminPort)
	gatewayErr := s.syncOptionalService(ctx, spec.Gateway != nil, name+"-gateway", servingGateways, s3Port)
	adminErr := s.syncOptionalService(ctx, isFederated, name+"-admin", allNodes, adminPort)
	if err := errors.Join(clientErr, gatewayErr, adminErr); err != nil {
		return err
	}
	s.services[name] = service
	return nil
}

func servicePort(name string, number int32) corev1.ServicePort {
	return corev1.ServicePort{Name: name, Port: number, TargetPort: intstr.FromString(name), Protocol: corev1.ProtocolTCP}
}

// syncOptionalService syncs a Service if it is wanted, and deletes it otherwise.
func (s *scope) syncOptionalService(
	ctx context.Context,
	wanted bool,
	name string,
	selector labels.Set,
	port corev1.ServicePort,
) error {
	if !wanted {
		return s.DeleteOwned(ctx, s.cluster, &corev1.Service{ObjectMeta: s.objectMeta(name)})
	}
	_, err := s.syncService(ctx, name, selector, port)
	return err
}

// syncService creates or updates a Service. It keeps the type and the node ports, which a user may have changed.
func (s *scope) syncService(
	ctx context.Context,
	name string,
	selector labels.Set,
	ports ...corev1.ServicePort,
) (*corev1.Service, error) {
	service := &corev1.Service{ObjectMeta: s.objectMeta(name)}
	err := s.CreateOrUpdate(ctx, s.cluster, service, func() {
		service.Labels = labels.Merge(service.Labels, selector)
		service.Spec.Selector = selector
		// No node is ready until the nodes have connected, so only the Services for clients wait for readiness.
		isForClients := ports[0].Name == workload.S3Port
		service.Spec.PublishNotReadyAddresses = !isForClients
		if !slices.EqualFunc(service.Spec.Ports, ports, equalIgnoringNodePort) {
			service.Spec.Ports = ports
		}
	})
	return service, err
}

func equalIgnoringNodePort(current, desired corev1.ServicePort) bool {
	current.NodePort = desired.NodePort
	return current == desired
}
