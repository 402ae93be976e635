package integration

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/harness/has"
)

func TestAnExposedCatalogShowsOnlyWhatATokenMayRead(t *testing.T) {
	t.Parallel()
	admin := newCatalogCluster(t, sbomsByRef{
		"reg.test/mine:1":   cycloneDX("log@1"),
		"reg.test/theirs:1": cycloneDX("log@2", "logistics@1"),
	})
	mine, myScan := admin.newScan(t)
	theirs, theirScan := admin.newScan(t)
	admin.runWorkload(t, mine, "mine", "reg.test/mine:1")
	admin.runWorkload(t, theirs, "theirs", "reg.test/theirs:1")
	admin.Add(t, myScan, theirScan)
	admin.plugin.AwaitFind(t, "log", catalogapi.Yes, has.Searched(2, 2))

	grant := func(role, rule string) (revoke func()) {
		admin.kubectl(t, "create role "+role+" "+rule+" -n "+mine)
		admin.kubectl(t, "create rolebinding "+role+" --role="+role+" --serviceaccount="+mine+":default -n "+mine)
		return func() { admin.kubectl(t, "delete rolebinding "+role+" -n "+mine) }
	}
	revokeGet := grant("reader", "--verb=get --resource=namespacescans")
	tenant := admin
	tenant.plugin = newPlugin(testenv.Must(admin.KubeconfigOf(mine, "default"))(t), admin.catalog.Exposed)

	namespacesUnknown := has.Missing("NamespacesUnknown", "--in-scope")
	tenant.plugin.AwaitFind(t, "log", catalogapi.Yes,
		has.Results(has.Row{Image: "reg.test/mine:1"}), has.Searched(1, 1), namespacesUnknown)
	tenant.plugin.AwaitFind(t, "logistics", catalogapi.NotCertain, namespacesUnknown)
	tenant.plugin.AwaitFind(t, "logistics --in-scope", catalogapi.No)
	tenant.plugin.AwaitFind(t, "logistics -n "+mine, catalogapi.No, has.Searched(1, 1))

	// A leak could be in any field or message, so these checks search the raw output.
	for _, format := range []string{"", " -o json"} {
		tenant.plugin.Await(t, "find log"+format, harness.ExitOK, "!theirs", "!"+theirs, "!kube-system")
		tenant.plugin.Await(t, "find logistics"+format, harness.ExitNotCertain, "!logistics")
		tenant.plugin.Await(t, "find logistics --in-scope"+format, harness.ExitNo, "!logistics")
	}

	// The status command also reads the heartbeat Lease, which needs no extra role.
	revokeList := grant("lister", "--verb=list --resource=namespacescans,imagescans")
	tenant.plugin.AwaitStatus(t, "--fail-under 100 -n "+mine, harness.ExitOK, has.ScanReason(kusari.ReasonScanCompleted))
	tenant.withContextNamespace(t, mine).Await(t, "status", harness.ExitOK, "only those in "+mine, "1/1", "!"+theirs)
	revokeList()

	tenant.awaitSBOM(t, "mine:1", "reg.test/mine:1")
	admin.checkExposedRoutes(t, testenv.Must(admin.Token(mine, "default"))(t), theirScan, theirs)

	revokeGet()
	tenant.plugin.AwaitFind(t, "log", catalogapi.NotCertain, has.Searched(0, 0))
}

// withContextNamespace returns a plugin for the namespace's default ServiceAccount, whose kubeconfig selects it.
func (c catalogCluster) withContextNamespace(t *testing.T, namespace string) harness.Plugin {
	file := testenv.Must(c.KubeconfigOf(namespace, "default"))(t)
	config := testenv.Must(clientcmd.LoadFromFile(file))(t)
	config.Contexts[config.CurrentContext].Namespace = namespace
	file = filepath.Join(t.TempDir(), "kubeconfig")
	testenv.Check(t, clientcmd.WriteToFile(*config, file))
	return newPlugin(file, c.catalog.Exposed)
}

func TestTeamsShareOneScanOfAnExposedCatalog(t *testing.T) {
	t.Parallel()
	admin := newCatalogCluster(t, sbomsByRef{
		"reg.test/mine:1":   cycloneDX("log@1"),
		"reg.test/theirs:1": cycloneDX("log@2", "logistics@1"),
	})
	mine, theirs := admin.Namespace(t), admin.Namespace(t)
	scan := harness.NewScan(harness.ReleaseNamespace)
	scan.Spec.Target.Namespaces = []string{mine, theirs}
	admin.runWorkload(t, mine, "mine", "reg.test/mine:1")
	admin.runWorkload(t, theirs, "theirs", "reg.test/theirs:1", "reg.test/mine:1")
	admin.Add(t, scan)
	admin.plugin.AwaitFind(t, "log", catalogapi.Yes, has.Searched(2, 2))
	admin.plugin.Await(t, "status", harness.ExitOK, "SBOM: 2 of 2 (100%)", "covers these namespaces: default,", "!"+mine)

	admin.kubectl(t, "create role pods --verb=list --resource=pods -n "+mine)
	admin.kubectl(t, "create rolebinding pods --role=pods --serviceaccount="+mine+":default -n "+mine)
	team := admin
	team.plugin = admin.withContextNamespace(t, mine)

	hidden := has.Missing("NamespacesHidden", mine)
	team.plugin.AwaitFind(t, "log", catalogapi.Yes, has.Results(has.Row{Image: "reg.test/mine:1"}), hidden)
	team.plugin.AwaitFind(t, "logistics -n "+mine, catalogapi.No, has.Searched(1, 1))
	team.plugin.AwaitFind(t, "logistics --in-scope", catalogapi.NotCertain, hidden)
	team.plugin.AwaitFind(t, "logistics -n "+theirs, catalogapi.NotCertain, has.Searched(0, 0))
	team.plugin.Await(t, "find log -o json", harness.ExitOK, "!theirs", "!"+theirs, "!kube-system")
	team.awaitSBOM(t, "statefulset/mine", "reg.test/mine:1")
	token := testenv.Must(admin.Token(mine, "default"))(t)
	admin.checkExposedRoutes(t, token, scan, theirs)

	// Naming the other team's image shows nothing of it.
	admin.Add(t, newDeployment(mine, "zero", "reg.test/theirs:1", 0))
	team.plugin.AwaitFind(t, "logistics -n "+mine, catalogapi.NotCertain,
		has.Searched(1, 1), has.Missing("PullNotConfirmed", "Deployment/zero"))
	stored := admin.AwaitImageScan(t, scan, "reg.test/theirs:1", stocktake.PhaseScanned).Status.SBOM
	id := admin.imageID(t, scan, "reg.test/theirs:1")
	for _, path := range []string{"images/" + id, "images/" + id + "/sbom", "sboms/" + stored.Checksum} {
		status, _ := httpGet(t, admin.catalog.Exposed+"/api/v1/"+path, token)
		expectEqual(t, "the status of "+path, http.StatusNotFound, status)
	}

	// Running it does.
	admin.runWorkload(t, mine, "new", "reg.test/theirs:1")
	team.plugin.AwaitFind(t, "logistics -n "+mine, catalogapi.Yes, has.Searched(2, 2), has.NothingMissing())
}

// checkExposedRoutes checks that no route shows the hidden namespace to the token, or anything to an invalid token.
func (c catalogCluster) checkExposedRoutes(t *testing.T, token string, scan *kusari.NamespaceScan, hidden string) {
	const hiddenImage = "reg.test/theirs"
	hiddenID := c.imageID(t, scan, hiddenImage+":1")
	for path, wantStatus := range map[string]int{
		"/":                                     http.StatusOK,
		"/diff":                                 http.StatusOK,
		"/api/v1/overview":                      http.StatusOK,
		"/api/v1/images":                        http.StatusOK,
		"/api/v1/images/" + hiddenID:            http.StatusNotFound,
		"/api/v1/images/" + hiddenID + "/sbom":  http.StatusNotFound,
		"/api/v1/diff?from=mine&to=" + hiddenID: http.StatusNotFound,
	} {
		status, body := httpGet(t, c.catalog.Exposed+path, token)
		expectEqual(t, "the status of "+path, wantStatus, status)
		// A 404 may repeat the namespace from the request.
		leaksNamespace := status == http.StatusOK && strings.Contains(body, hidden)
		if leaksNamespace || strings.Contains(body, hiddenImage) {
			t.Errorf("%s shows the other tenant: %s", path, body)
		}

		for _, invalidToken := range []string{"", "wrong"} {
			status, body := httpGet(t, c.catalog.Exposed+path, invalidToken)
			if status != http.StatusUnauthorized || strings.Contains(body, "reg.test") {
				t.Errorf("%s with the token %q: got %d, %s", path, invalidToken, status, body)
			}
		}
	}
}
