package findings

import (
	"encoding/hex"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

func TestAFindingKeepsItsAgeWhateverTheDatabaseDoes(t *testing.T) {
	f := newFixture(t, "a")
	f.put("one", "a", finding("CVE-1", "zlib"), finding("CVE-2", "curl"))

	f.setDay(1)
	f.restart()
	revised := finding("CVE-1", "zlib", "GHSA-new")
	revised.Advisory.KnownExploited = true
	revised.Fix = catalogapi.Fix{State: catalogapi.FixAvailable, Versions: []string{"2"}}
	f.put("two", "a", revised, finding("CVE-1", "curl"))
	f.expect("a", "CVE-1 in curl since day 1", "CVE-1 in zlib since day 0")

	f.setDay(2)
	f.put("three", "a", finding("CVE-2", "curl"))
	f.expect("a", "CVE-2 in curl since day 0")
}

func TestANewSBOMInheritsOnlyFromTheSameImageInTheSameScan(t *testing.T) {
	later := []string{"linked first", "matched first", "other image", "other scan"}
	f := newFixture(t, append(later, "old")...)
	f.link("old", "sha256:1", "team/scan")
	f.put("one", "old", finding("CVE-1", "zlib"))
	f.keepOnly(later...)

	f.setDay(5)
	f.link("linked first", "sha256:1", "team/scan")
	f.link("other image", "sha256:2", "team/scan")
	f.link("other scan", "sha256:1", "rival/scan")
	for _, checksum := range later {
		f.put("one", checksum, finding("CVE-1", "zlib"))
	}
	f.link("matched first", "sha256:1", "team/scan")

	for range 2 {
		f.expect("linked first", "CVE-1 in zlib since day 0")
		f.expect("matched first", "CVE-1 in zlib since day 0")
		f.expect("other image", "CVE-1 in zlib since day 5")
		f.expect("other scan", "CVE-1 in zlib since day 5")
		f.restart()
	}
}

// Backups hold these bytes, so every later release must read them.
func TestAHistoryOfAnEarlierReleaseIsRestored(t *testing.T) {
	const released = "11f177dc13701c098081a369"
	f := newFixture(t, "a")
	f.setDay(3)
	f.put("one", "a", finding("CVE-1", "zlib"), finding("CVE-2", "curl"))
	history := storage.FirstSeen{Checksum: "a", Data: testenv.Must(hex.DecodeString(released))(t)}
	testenv.Check(t, f.Restore(t.Context(), []storage.FirstSeen{history}))
	f.expect("a", "CVE-1 in zlib since day 0", "CVE-2 in curl since day 3")
}
