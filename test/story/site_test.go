package story

import (
	"fmt"
	"strings"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

const namespace = "default"

// These node ports expose a site's Garage to the other site and to the test.
const (
	s3NodePort    = 30900
	adminNodePort = 30903
	// firstRPCNodePort leads to the storage pod with ordinal 0. It must match rpcPublicAddr in garageSpec.
	firstRPCNodePort = 30910
)

// sharedSecretYAML takes the RPC secret. Both sites use the same RPC secret and admin token.
const sharedSecretYAML = `apiVersion: v1
kind: Secret
metadata: {name: shared}
stringData: {rpc-secret: %s, admin-token: token}
`

// garageSpec takes this site's name and node IP, and then the remote site's name and admin endpoint.
const garageSpec = `
  zone: %[1]s,
  replication: {factor: 2},
  storage: {replicas: 1},
  network: {rpcSecretRef: {name: shared}, rpcPublicAddr: "%[2]s:3091{ordinal}"},
  admin: {adminTokenSecretRef: {name: shared}},
  remoteClusters: [{name: %[3]s, zone: %[3]s,
    connection: {adminApiEndpoint: "%[4]s", adminTokenSecretRef: {name: shared}}}]`

type nodePortService struct {
	name string
	// selector is a label under garage.rajsingh.info/, as "key: value".
	selector string
	port     int
	nodePort int
}

var nodePortServices = []nodePortService{
	{name: "s3", selector: "cluster: garage", port: 3900, nodePort: s3NodePort},
	{name: "admin", selector: "cluster: garage", port: 3903, nodePort: adminNodePort},
	{name: "rpc-0", selector: "node: garage-storage-0", port: 3901, nodePort: firstRPCNodePort},
	{name: "rpc-1", selector: "node: garage-storage-1", port: 3901, nodePort: firstRPCNodePort + 1},
}

func (s nodePortService) yaml() string {
	return fmt.Sprintf(`apiVersion: v1
kind: Service
metadata: {name: outside-%s}
spec:
  type: NodePort
  publishNotReadyAddresses: true
  selector: {garage.rajsingh.info/%s}
  ports: [{port: %d, nodePort: %d}]
`, s.name, s.selector, s.port, s.nodePort)
}

// site is a Kubernetes cluster that runs one zone of a federated Garage cluster.
type site struct {
	*sandbox
	garage *v1beta2.GarageCluster
}

// federateWith creates this site's GarageCluster, with one storage node and the other site as a remote cluster.
func (s *site) federateWith(remote *site) {
	rpcSecret := strings.Repeat("ab", 32)
	s.AddYAML(s.t, namespace, fmt.Sprintf(sharedSecretYAML, rpcSecret))
	for _, service := range nodePortServices {
		s.AddYAML(s.t, namespace, service.yaml())
	}

	spec := fmt.Sprintf(garageSpec, s.name, s.nodeIP, remote.name, remote.url(adminNodePort))
	s.garage = harness.Garage[v1beta2.GarageCluster](s.t, s.Cluster, namespace, "garage", spec)
}

func (s *site) url(nodePort int) string {
	return fmt.Sprintf("http://%s:%d", s.nodeIP, nodePort)
}

func (s *site) s3Client(credentials map[string]string) harness.S3 {
	return harness.NewS3(credentials, s.url(s3NodePort))
}

// patchSpec applies a merge patch, given as YAML, to the GarageCluster's spec.
func (s *site) patchSpec(patch string) {
	s.t.Helper()
	testenv.Check(s.t, s.Merge(s.t, s.garage, patch))
}

// connectToFirstNodeOf requests a connection by annotation. The operator removes the annotation when it has acted.
func (s *site) connectToFirstNodeOf(remote *site) {
	s.t.Helper()
	peer := fmt.Sprintf("%s@%s:%d", remote.garage.Status.Nodes[0].NodeID, remote.nodeIP, firstRPCNodePort)
	s.Annotate(s.t, s.garage, v1beta2.ConnectNodesAnnotation, peer)

	garage := harness.Named(v1beta2.GroupVersion.String(), "GarageCluster", namespace, "garage")
	s.AwaitField(s.t, garage, "metadata.annotations", "<nil>")
}

// awaitCondition waits for a condition of the GarageCluster, and refreshes s.garage.
func (s *site) awaitCondition(conditionType, reason, messagePart string) {
	s.t.Helper()
	s.AwaitCondition(s.t, s.garage, conditionType, reason, messagePart)
}

type layout struct {
	version int64
	// nodes is how many storage nodes are up, in both sites together.
	nodes int32
}

// awaitLayout waits until the GarageCluster is Ready and reports the layout.
func (s *site) awaitLayout(want layout) {
	s.t.Helper()
	testenv.Within(s.t, 2*testenv.Timeout, func() error {
		if err := s.Has(s.t, s.garage, "Ready", "Reconciled", ""); err != nil {
			return err
		}
		status := s.garage.Status
		got := layout{version: status.LayoutVersion, nodes: status.Health.StorageNodesUp}
		if got != want {
			return fmt.Errorf("%s has layout %+v, want %+v; its health is %+v", s.name, got, want, status.Health)
		}
		return nil
	})
}
