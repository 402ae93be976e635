package validation

import (
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func TestNodeNamesTheInvalidField(t *testing.T) {
	for _, test := range []struct{ spec, wantCause string }{
		{spec: "securityContext: {runAsNonRoot: true, runAsUser: 1000}"},
		{spec: "containerSecurityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true}"},
		{spec: "gateway: true, storage: {metadata: {type: EmptyDir}}"},
		{spec: "publicEndpoint: {type: LoadBalancer}"},

		{spec: "securityContext: {runAsUser: 0}", wantCause: "spec.securityContext.runAsUser"},
		{spec: "securityContext: {runAsGroup: 0}", wantCause: "spec.securityContext.runAsGroup"},
		{spec: "securityContext: {fsGroup: 0}", wantCause: "spec.securityContext.fsGroup"},
		{spec: "securityContext: {runAsNonRoot: false}", wantCause: "spec.securityContext.runAsNonRoot"},
		{spec: "securityContext: {sysctls: []}", wantCause: "spec.securityContext.sysctls"},
		{spec: "containerSecurityContext: {privileged: true}", wantCause: "spec.containerSecurityContext.privileged"},
		{spec: "containerSecurityContext: {allowPrivilegeEscalation: true}", wantCause: "allowPrivilegeEscalation"},
		{spec: "containerSecurityContext: {readOnlyRootFilesystem: false}", wantCause: "readOnlyRootFilesystem"},
		{spec: "network: {rpcPublicAddr: a.test}", wantCause: "spec.network.rpcPublicAddr"},
		{spec: "storage: {metadata: {type: EmptyDir}}", wantCause: "spec.storage.data.type differ"},
		{spec: "external: {address: a.test}, serviceAccountName: a", wantCause: "spec.serviceAccountName"},
	} {
		t.Run(test.spec, func(t *testing.T) {
			var node v1beta1.GarageNode
			testenv.Check(t, yaml.Unmarshal([]byte("spec: {"+test.spec+"}"), &node))
			expectCause(t, Node(&node), test.wantCause)
		})
	}
}

func TestANewStorageNodeOnEmptyDirsCannotJoinAnotherGarage(t *testing.T) {
	var node v1beta1.GarageNode
	testenv.Check(t, yaml.Unmarshal([]byte("spec: {storage: {metadata: {type: EmptyDir}}}"), &node))
	joining := parseCluster(t, "layoutPolicy: Manual, network: {bootstrapPeers: [a]}")

	expectCause(t, Membership(parseCluster(t, "layoutPolicy: Manual"), &node), "")
	expectCause(t, Membership(joining, &node), "is EmptyDir")
	node.Spec.Gateway = true
	expectCause(t, Membership(joining, &node), "")
}
