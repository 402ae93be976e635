package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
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

	clientPorts := []corev1.ServicePort{s3Port, adminPort}
	if port := spec.WebPort(); port != 0 {
		clientPorts = append(clientPorts, servicePort(workload.WebPort, port))
	}

	service, clientErr := s.syncService(ctx, name, workload.OnlyServing(allNodes), spec.Network.Service, clientPorts...)
	gatewayErr := s.syncOptionalService(ctx, spec.Gateway != nil, name+"-gateway", servingGateways, s3Port)
	adminErr := s.syncOptionalService(ctx, isFederated, name+"-admin", allNodes, adminPort)
	if err := errors.Join(clientErr, gatewayErr, adminErr); err != nil {
		return err
	}
	s.services[name] = service
	return nil
}

// syncRPCService maintains the Service at which peers reach a member.
func (s *scope) syncRPCService(ctx context.Context, m workload.Member) (*corev1.Service, error) {
	port := servicePort(workload.RPCPort, s.cluster.Spec.Network.RPCBindPort)
	port.NodePort = m.RPCNodePort()
	service, err := s.syncService(ctx, workload.RPCServiceName(m.Name), m.Labels(s.cluster.Name), m.RPCExposure(), port)
	if err != nil {
		return nil, err
	}

	s.services[service.Name] = service
	if m.Spec.Pod.PublicEndpoint != nil && m.PublicAddr(service) == "" && s.addressWait == nil {
		s.addressWait = status.Waiting("Waiting for the Service %s to get the address of a load balancer. "+
			"Until then, only peers in this Kubernetes cluster can connect to its node.", service.Name)
	}
	return service, nil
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
	_, err := s.syncService(ctx, name, selector, nil, port)
	return err
}

// syncService creates or updates a Service. Unless the spec sets them, it keeps the type and the node ports, which
// a user may have changed.
func (s *scope) syncService(
	ctx context.Context,
	name string,
	selector labels.Set,
	exposure *v1beta2.Service,
	ports ...corev1.ServicePort,
) (*corev1.Service, error) {
	service := &corev1.Service{ObjectMeta: s.objectMeta(name)}
	err := s.CreateOrUpdate(ctx, s.cluster, service, func() {
		workload.Expose(service, exposure)
		service.Labels = labels.Merge(service.Labels, selector)
		service.Spec.Selector = selector
		// No node is ready until the nodes have connected, so only the Services for clients wait for readiness.
		isForClients := ports[0].Name == workload.S3Port
		service.Spec.PublishNotReadyAddresses = !isForClients
		if !slices.EqualFunc(service.Spec.Ports, ports, portMatches) {
			service.Spec.Ports = ports
		}
	})
	return service, err
}

func portMatches(current, desired corev1.ServicePort) bool {
	desired.NodePort = cmp.Or(desired.NodePort, current.NodePort)
	return current == desired
}
