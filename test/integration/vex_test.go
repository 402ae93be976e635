package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/harness/has"
)

// The fixed version is not quoted, and would be 2.1 if it were read as a number.
const handWrittenRecord = `id: CVE-1999-90021
affected:
- package: {ecosystem: Maven, name: "org.test:log"}
  ranges:
  - {type: ECOSYSTEM, events: [{introduced: 0}, {fixed: 2.10}]}
`

const vendorStatement = `{"@context": "https://openvex.dev/ns/v0.2.0", "@id": "https://vendor.test/1", "version": 1,
	"author": "Vendor", "timestamp": "2020-01-01T00:00:00Z", "statements": [{
		"vulnerability": {"name": "CVE-1999-90021"}, "products": [{"@id": "pkg:maven/org.test/log"}], %s}]}`

// No matcher runs in this test.
func TestAnOSVRecordIsAnsweredAndAnOpenVEXDocumentExceptsIt(t *testing.T) {
	t.Parallel()
	c := newCatalogCluster(t, sbomsByRef{"reg.test/app:1": cycloneDX("log@2.9.1")})
	namespace, _ := c.scanImages(t, "reg.test/app:1")
	argumentFor := func(content string) string {
		file := filepath.Join(t.TempDir(), "input")
		testenv.Check(t, os.WriteFile(file, []byte(content), 0o600))
		return file + " -n " + namespace
	}
	importing := func(status string) string {
		return "vex import --apply " + argumentFor(fmt.Sprintf(vendorStatement, status))
	}

	c.plugin.Await(t, "find cve-1999-90021", harness.ExitNotCertain, "no vulnerability database")
	c.plugin.AwaitDoctor(t, "", harness.ExitNo,
		has.Check(harness.DoctorFailed, "vulnerability database"), has.Check(harness.DoctorOK, "permissions"))
	record := "-f " + argumentFor(handWrittenRecord)
	c.plugin.Await(t, "affected "+record, harness.ExitOK, "log 2.9.1 2.10 "+namespace+" StatefulSet/shop")

	c.plugin.Await(t, importing(`"status": "fixed"`), harness.ExitOK, namespace+"/vex-cve-1999-90021", "created")
	c.plugin.Await(t, importing(`"status": "not_affected", "impact_statement": "Unused."`), harness.ExitOK, "updated")
	excepted := c.plugin.AwaitAffected(t, record+" --excepted", catalogapi.No)
	if len(excepted.Results) != 1 || excepted.Results[0].Exception == nil {
		t.Errorf("want one excepted result, got %+v", excepted.Results)
	}
	c.plugin.Await(t, "vex export", harness.ExitOK, "pkg:maven/org.test/log", "Unused.")

	c.plugin.Await(t, importing(`"status": "affected", "action_statement": "Upgrade."`), harness.ExitOK, "deleted")
	c.plugin.AwaitAffected(t, record, catalogapi.Yes)
}
