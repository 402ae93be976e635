package integration

import (
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/harness/has"
)

const opensshSBOM = `{"bomFormat": "CycloneDX", "specVersion": "1.6", "components": [{
	"type": "library", "name": "openssh-server", "version": "1:9.2p1-2",
	"purl": "pkg:deb/debian/openssh-server@1%3A9.2p1-2?upstream=openssh"}]}`

// An advisory often names the upstream version or the source package, not what the distribution installs.
func TestFindMatchesWhatAnAdvisoryMayMean(t *testing.T) {
	t.Parallel()
	cluster := newCatalogCluster(t, sbomsByRef{"reg.test/ssh:1": opensshSBOM})
	namespace, scan := cluster.newScan(t)
	emptyNamespace, emptyScan := cluster.newScan(t)
	cluster.runWorkload(t, namespace, "gate", "reg.test/ssh:1")
	cluster.runWorkload(t, namespace, "door", "reg.test/ssh:1-other")
	cluster.Add(t, emptyScan, scan)

	plugin := cluster.plugin
	plugin.AwaitFind(t, "openssh-server --version <1:9.8", catalogapi.Yes, has.Result(has.Row{
		Match:     catalogapi.MatchExact,
		Image:     "reg.test/ssh:1",
		OtherRefs: []string{"reg.test/ssh:1-other"},
		Namespace: namespace,
		Workload:  "StatefulSet/door",
	}))
	// The table lists every name of the digest.
	plugin.Await(t, "find openssh-server", harness.ExitOK, "reg.test/ssh:1 or reg.test/ssh:1-other")

	matchedAs := func(kind catalogapi.MatchKind) has.FindMatcher {
		return has.Result(has.Row{Package: "openssh-server", Version: "1:9.2p1-2", Match: kind})
	}
	plugin.AwaitFind(t, "openssh-server --version <9.8", catalogapi.Yes, matchedAs(catalogapi.MatchUpstream))
	plugin.AwaitFind(t, "openssh --version <9.8", catalogapi.Yes, matchedAs(catalogapi.MatchSource))
	plugin.AwaitFind(t, "openssh --version <9 --in-scope", catalogapi.No, has.Searched(1, 1))
	plugin.AwaitFind(t, "server --in-scope", catalogapi.NotCertain,
		has.Similar("openssh-server"), has.Missing("SimilarName", "openssh-server"))

	byLicense := plugin.AwaitFind(t, "--license GPL --license AGPL --in-scope", catalogapi.NotCertain,
		has.Missing("LicenseUnknown"))
	expectEqual(t, "packages with an unknown licence", 1, byLicense.UnknownLicenses)

	plugin.AwaitStatus(t, "--watch --fail-under 100 -n "+emptyNamespace, harness.ExitNo,
		has.ScanReason(kusari.ReasonNoImagesInScope))
	if metrics := testenv.Must(cluster.catalog.Metrics())(t); len(metrics.Select("stocktake_bus_live")) > 0 {
		t.Error("the catalog does not use NATS, but exports stocktake_bus_live, which would trigger an alert")
	}
}
