package sbom

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

func TestLicensesKeepTheirOrAndShowNoHash(t *testing.T) {
	hash := strings.Repeat("ab", 32)
	for text, want := range map[string]string{
		"MIT OR GPL-3.0-or-later": `["MIT OR GPL-3.0-or-later"]`, "(A OR B) AND (C WITH D) AND A": `["A" "A OR B" "C WITH D"]`, "A AND B OR C": `["A AND B OR C"]`,
		"(A) OR (B)": `["(A) OR (B)"]`, "sha256:" + hash: `[]`, "MIT AND LicenseRef-" + hash: `["MIT"]`, "MIT OR LicenseRef-" + hash: `["MIT OR UNKNOWN"]`,
		"NOASSERTION": `[]`, "LicenseRef-Proprietary": `["Proprietary"]`, "GPL (>= 2)": `["GPL (>= 2)"]`, "( AND AND )": `["AND AND"]`,
	} {
		if got := fmt.Sprintf("%q", licensesOf(text)); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestADocumentThatIsNotWholeIsRefused(t *testing.T) {
	const whole = `{"components":[{"name":"a","licenses":7}],"other":{"a":[1]},"bomFormat":"CycloneDX","specVersion":"1.6"}`
	if packages := testenv.Must(Packages([]byte(whole+"\n"), kusari.FormatCycloneDX))(t); len(packages) != 1 {
		t.Errorf("got %v", packages)
	}
	damaged := []string{whole + whole, whole + "]", "[]", strings.Replace(whole, `[{"name":"a","licenses":7}]`, `"none"`, 1)}
	for length := range len(whole) {
		damaged = append(damaged, whole[:length])
	}
	for _, text := range damaged {
		if _, err := Packages([]byte(text), kusari.FormatCycloneDX); err == nil {
			t.Errorf("%s was read", text)
		}
	}
}

// repeated is a long text that is never in memory. It notes the live heap as it ends.
type repeated struct {
	text string
	left int
	heap uint64
}

func (r *repeated) Read(buffer []byte) (int, error) {
	if r.left == 0 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		r.heap = stats.HeapAlloc
		return 0, io.EOF
	}
	count := copy(buffer, r.text[(len(r.text)-r.left%len(r.text))%len(r.text):])
	r.left -= count
	return count, nil
}

func TestAnSBOMIsReadAsAStream(t *testing.T) {
	read := func(text string, times int) (uint64, error) {
		files := &repeated{text: text, left: times * len(text)}
		_, err := Read(io.MultiReader(strings.NewReader(`{"spdxVersion":"SPDX-2.3","SPDXID":"a","files":[`), files, strings.NewReader(`{}]}`)), kusari.FormatSPDX23)
		return files.heap, err
	}
	if heap, err := read(`{"fileName":"`+strings.Repeat("a", 10_000)+`"},`, 8_000); err != nil || heap > 20<<20 {
		t.Errorf("80 MB of files left %d bytes in use: %v", heap, err)
	}
	if _, err := read(strings.Repeat("1", 1<<20), 65); err == nil || !strings.Contains(err.Error(), "over the limit") {
		t.Errorf("one endless element: %v", err)
	}
}
