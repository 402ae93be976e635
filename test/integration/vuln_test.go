package integration

import (
	"errors"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/grypedb"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

const (
	knownExploitedMetric = "stocktake_vulnerabilities_known_exploited"
	matchedMetric        = "stocktake_matcher_match_duration_seconds_count"
)

// The steps share a cluster, and each builds on the one before.
func TestVulnerabilitiesFromTheFirstDatabaseOn(t *testing.T) {
	t.Parallel()
	c := newVulnCluster(t)
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"without a database nothing is certain", c.checkNoDatabase},
		{"the first database is no storm", c.checkFirstDatabase},
		{"the next gives a finding, an event and a metric, with no Job", c.checkNextDatabase},
		{"a team sees only its own findings", c.checkAccess},
		{"an exception covers its namespace until it expires", c.checkException},
		{"a new Secret and restarts lose nothing and repeat nothing", c.checkRestarts},
		{"an imported file replaces the database", c.checkImport},
	} {
		if !t.Run(step.name, step.run) {
			t.Logf("the matcher's log:\n%s", c.matcher.Log())
			return
		}
	}
}

func (c *vulnCluster) checkNoDatabase(t *testing.T) {
	testenv.Eventually(t, func() error { return c.matcher.Probe("/readyz") })
	c.awaitAffected(t, log4Shell, func(result catalogapi.FindingsResult) bool {
		return result.Answer == catalogapi.NotCertain && strings.Contains(result.Matching.Problem, "404")
	})
	c.plugin.Await(t, "vulns --in-scope --fail-on kev", harness.ExitNotCertain, "database")
}

func (c *vulnCluster) checkFirstDatabase(t *testing.T) {
	exploited := grypedb.KEV{CVE: unrelatedAdvisory}
	c.publish(t, append(grypedb.Unrelated(), exploited, npmAdvisory("GHSA-3333-3333-3333", oldAdvisory, "pad"))...)
	c.awaitAffected(t, oldAdvisory, inImages(2))
	c.awaitMetric(t, 2, "stocktake_vulnerabilities", "severity", "High")
	c.awaitEvents(t, c.mine)

	unknown := c.awaitAffected(t, log4Shell, inImages(0))
	expectEqual(t, "the answer for an unknown advisory", catalogapi.NotCertain, unknown.Answer)
	c.plugin.Await(t, "affected "+unrelatedAdvisory+" --in-scope", harness.ExitNo)
	c.plugin.Await(t, "vulns --in-scope --fail-on kev", harness.ExitOK, "pad", "!log4j")
}

func (c *vulnCluster) checkNextDatabase(t *testing.T) {
	jobs := c.Jobs.Created(c.scan.UID)
	c.publish(t, append(grypedb.Log4Shell(), npmAdvisory("GHSA-4444-4444-4444", theirAdvisory, "ledger"))...)

	for _, args := range []string{"affected cve-2021-44228", "affected GHSA-jfh8-c2jp-5v3q", "find " + log4Shell} {
		c.plugin.Await(t, args+" -o csv", harness.ExitOK, "shop", "bank", "2.14.1", "2.15.0", jarPath)
	}
	c.plugin.Await(t, "vulns --fail-on kev", harness.ExitNo, "log4j-core")
	c.plugin.Await(t, "fixes", harness.ExitOK, "log4j-core", "2.15.0")
	c.awaitMetric(t, 1, knownExploitedMetric, "workload_namespace", c.mine)
	c.awaitEvents(t, c.mine, "found "+log4Shell)
	c.plugin.Await(t, "affected "+theirAdvisory, harness.ExitOK, "bank", "!shop")
	expectEqual(t, "the Jobs", jobs, c.Jobs.Created(c.scan.UID))
}

func (c *vulnCluster) checkAccess(t *testing.T) {
	c.Add(t, newException(c.theirs, oldAdvisory))
	c.awaitMetric(t, 1, "stocktake_vulnerabilities_excepted", "workload_namespace", c.theirs)
	c.kubectl(t, "create role pods --verb=list --resource=pods -n "+c.mine)
	c.kubectl(t, "create rolebinding pods --role=pods --serviceaccount="+c.mine+":default -n "+c.mine)

	team := c.withContextNamespace(t, c.mine)
	team.Await(t, "affected "+log4Shell, harness.ExitOK, "shop", "!bank")
	team.Await(t, "affected "+theirAdvisory+" -n "+c.mine, harness.ExitNo)
	team.Await(t, "affected "+theirAdvisory+" --in-scope", harness.ExitNotCertain, "!ledger")

	token := testenv.Must(c.Token(c.mine, "default"))(t)
	for _, path := range []string{
		"affected?advisory=" + log4Shell, "affected.csv?advisory=" + theirAdvisory,
		"vulns?excepted=true", "vulns.csv", "fixes", "exceptions", "database",
	} {
		status, body := httpGet(t, c.catalog.Exposed+"/api/v1/"+path, token)
		leaks := func(text string) bool { return strings.Contains(body, text) }
		if status != http.StatusOK || slices.ContainsFunc([]string{c.theirs, "theirs", "bank", "ledger"}, leaks) {
			t.Errorf("%s: got %d, %s", path, status, body)
		}
		status, _ = httpGet(t, c.catalog.Exposed+"/api/v1/"+path, "")
		expectEqual(t, "the status of "+path+" without a token", http.StatusUnauthorized, status)
	}
}

func newException(namespace, advisory string) *stocktake.VulnerabilityException {
	return &stocktake.VulnerabilityException{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: strings.ToLower(advisory)},
		Spec: stocktake.VulnerabilityExceptionSpec{
			Advisory:      advisory,
			Status:        stocktake.VEXNotAffected,
			Justification: "vulnerable_code_not_in_execute_path",
			ExpiresAt:     metav1.NewTime(time.Now().Add(time.Hour)),
		},
	}
}

func (c *vulnCluster) checkException(t *testing.T) {
	exception := newException(c.mine, "GHSA-jfh8-c2jp-5v3q")
	c.Add(t, exception)
	c.plugin.Await(t, "affected "+log4Shell+" -n "+c.mine, harness.ExitNo, "except")
	c.plugin.Await(t, "affected "+log4Shell, harness.ExitOK, "bank", "!shop")
	c.awaitMetric(t, 0, knownExploitedMetric, "workload_namespace", c.mine)
	c.awaitEvents(t, c.mine, "found "+log4Shell, "resolved "+log4Shell)

	// Nothing changes in the cluster at the moment when it expires.
	c.Edit(t, exception, func() { exception.Spec.ExpiresAt = metav1.NewTime(time.Now().Add(2 * time.Second)) })
	c.awaitEvents(t, c.mine, "found "+log4Shell, "resolved "+log4Shell, "found "+log4Shell)
	c.awaitMetric(t, 1, knownExploitedMetric, "workload_namespace", c.mine)
	c.plugin.Await(t, "affected "+log4Shell+" -n "+c.mine, harness.ExitOK, "shop")
}

func (c *vulnCluster) checkRestarts(t *testing.T) {
	before := firstSeen(c.awaitAffected(t, log4Shell, inImages(2)))

	// The matcher goes on running while its Secret is replaced.
	key := client.ObjectKey{Namespace: harness.ReleaseNamespace, Name: "stocktake-matcher"}
	var old, current corev1.Secret
	testenv.Check(t, c.Get(t.Context(), key, &old))
	c.kubectl(t, "delete secret stocktake-catalog-upload -n "+harness.ReleaseNamespace)
	testenv.Eventually(t, func() error {
		if err := c.Get(t.Context(), key, &current); err != nil || current.ResourceVersion == old.ResourceVersion {
			return errors.Join(err, errors.New("the matcher's Secret has not changed"))
		}
		return nil
	})
	c.catalog.Kill()
	testenv.Check(t, c.catalog.Start())
	const newAdvisory = "CVE-1999-90013"
	c.publish(t, npmAdvisory("GHSA-5555-5555-5555", newAdvisory, "pad"))

	expectEqual(t, "first seen", before, firstSeen(c.awaitAffected(t, log4Shell, inImages(2))))
	c.awaitEvents(t, c.mine, "found "+log4Shell, "resolved "+log4Shell, "found "+log4Shell, "found "+newAdvisory)

	// A new pod has an empty disk, and here no mirror. It matches a new image, and none of the old ones.
	c.awaitSavedDatabase(t)
	c.matcher.Kill()
	c.mirror.Close()
	testenv.Check(t, errors.Join(os.RemoveAll(c.matcher.Data), c.matcher.Start()))
	c.runWorkload(t, c.theirs, "new", "reg.test/theirs:2")
	c.awaitAffected(t, log4Shell, inImages(3))
	expectEqual(t, "the SBOMs that the new matcher has matched", 1, c.matcher.Metric(matchedMetric))
}

func (c *vulnCluster) checkImport(t *testing.T) {
	records := append(grypedb.Unrelated(), grypedb.Sample())
	archive := testenv.Must(grypedb.Publish(t.TempDir(), c.built.Add(-30*24*time.Hour), records...))(t)
	c.plugin.Await(t, "db import "+archive, harness.ExitOK)

	result := c.awaitAffected(t, log4Shell, inImages(0))
	if database := result.Matching.Database; result.Answer != catalogapi.NotCertain || !result.Matching.Stale ||
		!database.Sample {
		t.Errorf("got %s from %+v, want no certainty from a stale sample", result.Answer, database)
	}
}
