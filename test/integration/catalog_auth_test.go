package integration

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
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
	revokeList()

	tenant.awaitSBOM(t, "mine:1", "reg.test/mine:1")
	admin.checkExposedRoutes(t, testenv.Must(admin.Token(mine, "default"))(t), theirScan)

	revokeGet()
	tenant.plugin.AwaitFind(t, "log", catalogapi.NotCertain, has.Searched(0, 0))
}

// checkExposedRoutes checks that no route shows the hidden scan to the token, or anything to an invalid token.
func (c catalogCluster) checkExposedRoutes(t *testing.T, token string, hidden *kusari.NamespaceScan) {
	const hiddenImage = "reg.test/theirs"
	hiddenID := c.imageID(t, hidden, hiddenImage+":1")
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
		leaksNamespace := status == http.StatusOK && strings.Contains(body, hidden.Namespace)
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
