package sbom

import (
	"errors"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

func repeated(element string, count int) string {
	return "[" + strings.Repeat(element+",", count-1) + element + "]"
}

func withComponents(list string) string {
	return `{"bomFormat":"CycloneDX","specVersion":"1.6","components":` + list + "}"
}

func TestADocumentOverALimitIsRefused(t *testing.T) {
	const record kusari.ScanFormat = "record"
	links := `{"relationshipType":"hasDeclaredLicense","to":` + repeated(`""`, maxLicenseLinks/4) + "}"
	nested := `[{"components":` + repeated("{}", maxElementValues) + "}]"
	tests := []struct {
		name          string
		format        kusari.ScanFormat
		content, want string
	}{
		{"components", kusari.FormatCycloneDX, withComponents(repeated("{}", maxPackages+1)), "250000 packages"},
		{"nested components", kusari.FormatCycloneDX, withComponents(nested), "500000 values"},
		{"licences", kusari.FormatSPDX3, `{"@graph":` + repeated(links, 5) + "}", "references to licences"},
		{"artifacts", record, `{"artifacts":` + repeated("{}", maxPackages+1) + "}", "250000 packages"},
	}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			var err error
			if tc.format == record {
				_, err = ReadRecord(strings.NewReader(tc.content))
			} else {
				_, err = Read(strings.NewReader(tc.content), tc.format)
			}
			if !errors.Is(err, ErrOverLimit) || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v, want ErrOverLimit with %q", err, tc.want)
			}
		})
	}
}

func TestADocumentAtTheLimitIsReadWhole(t *testing.T) {
	// Together, the elements have more values than one may have.
	content := withComponents(repeated(`{"a":0,"b":0}`, maxPackages))
	document := testenv.Must(Read(strings.NewReader(content), kusari.FormatCycloneDX))(t)
	if len(document.Packages) != maxPackages {
		t.Errorf("got %d packages, want %d", len(document.Packages), maxPackages)
	}
}

func TestAJobCountsPackagesBeyondTheCatalogsLimit(t *testing.T) {
	content := withComponents(repeated("{}", maxPackages+1))
	if count := testenv.Must(CountPackages([]byte(content), kusari.FormatCycloneDX))(t); count != maxPackages+1 {
		t.Errorf("got %d packages, want %d", count, maxPackages+1)
	}
}

func TestOnlyTheStartOfALongFieldIsKept(t *testing.T) {
	long := strings.Repeat("x", MaxFieldLength+1)
	content := withComponents(`[{"name":"` + long + `","version":"1"}]`)
	got := testenv.Must(Read(strings.NewReader(content), kusari.FormatCycloneDX))(t).Packages[0]
	if got.Name != long[:MaxFieldLength] || got.Version != "1" {
		t.Errorf("got a name of %d bytes and the version %q", len(got.Name), got.Version)
	}
}

func TestFieldsAndSharedLicencesCountTowardsTheLimitOnText(t *testing.T) {
	const room = 1000
	text := strings.Repeat("x", room/2+1)
	for format, content := range map[kusari.ScanFormat]string{
		kusari.FormatCycloneDX: withComponents(repeated(`{"name":"`+text+`"}`, 2)),
		kusari.FormatSPDX3: `{"@graph":[{"spdxId":"l","type":"licensing_","name":"` + text + `"},
			{"relationshipType":"hasDeclaredLicense","from":"p","to":["l"]},
			{"type":"software_Package","spdxId":"p"},{"type":"software_Package","spdxId":"p"}]}`,
	} {
		b := newBuilder(true)
		b.textBytes = maxTextBytes - room
		if _, err := b.read(newStream(strings.NewReader(content), 0), format); !errors.Is(err, ErrOverLimit) {
			t.Errorf("%s: got %v, want ErrOverLimit", format, err)
		}
	}
}
