package grypedb_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/anchore/grype/grype"
	"github.com/anchore/grype/grype/db/v6/distribution"
	"github.com/anchore/grype/grype/db/v6/installation"
	"github.com/anchore/grype/grype/search"
	"github.com/anchore/grype/grype/vulnerability"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/grypedb"
)

func TestGrypeDownloadsWhatIsPublished(t *testing.T) {
	site, built := t.TempDir(), time.Date(2025, 3, 4, 5, 6, 7, 0, time.UTC)
	installed := []grypedb.Installed{{Ecosystem: "npm", Name: "left-pad", Past: 2, Fixed: []string{"1.2.0"}}}
	generated := slices.Collect(grypedb.Realistic(0.0001, installed))
	records := slices.Concat(grypedb.Log4Shell(), grypedb.Unrelated(), generated)
	testenv.Must(grypedb.Publish(site, built, append(records, grypedb.Sample())...))(t)
	mirror := httptest.NewServer(http.FileServer(http.Dir(site)))
	defer mirror.Close()

	provider, status, err := grype.LoadVulnerabilityDB(
		distribution.Config{LatestURL: mirror.URL, RequireUpdateCheck: true},
		installation.Config{DBRootDir: t.TempDir(), ValidateChecksum: true}, true)
	if err != nil {
		t.Fatal(err)
	}
	defer provider.Close()

	if !status.Built.Equal(built) {
		t.Errorf("built at %v, want %v", status.Built, built)
	}
	providers := testenv.Must(provider.(vulnerability.StoreMetadataProvider).DataProvenance())(t)
	if _, marked := providers[grypedb.SampleProvider]; !marked {
		t.Errorf("the providers are %v, without the sample's", providers)
	}
	for _, name := range []string{"org.apache.logging.log4j:log4j-core", "left-pad"} {
		if found := testenv.Must(provider.FindVulnerabilities(search.ByPackageName(name)))(t); len(found) != 3 {
			t.Errorf("%s has the ranges %v, want three", name, found)
		}
	}
}
