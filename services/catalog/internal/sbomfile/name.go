package sbomfile

import (
	"regexp"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// Record is the Format of a scan record, which is stored under the checksum of its SBOM.
const Record kusari.ScanFormat = "record"

var (
	sbomFormats = []kusari.ScanFormat{kusari.FormatCycloneDX, kusari.FormatSPDX23, kusari.FormatSPDX3}
	allFormats  = append([]kusari.ScanFormat{Record}, sbomFormats...)
)

var checksumPattern = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// Name identifies a file.
type Name struct {
	Checksum string
	Format   kusari.ScanFormat
}

// RecordOf returns the name of an SBOM's scan record.
func RecordOf(checksum string) Name { return Name{Checksum: checksum, Format: Record} }

// Valid reports whether the checksum and the format are ones that a file can have.
func (n Name) Valid() bool { return checksumPattern.MatchString(n.Checksum) && n.extension() != "" }

// String returns the file's name, such as sha256-0a1b….cdx.json.zst.
func (n Name) String() string {
	return strings.Replace(n.Checksum, ":", "-", 1) + "." + n.extension() + ".zst"
}

func (n Name) extension() string {
	if n.Format == Record {
		return "syft.json"
	}
	return sbom.Extension(n.Format)
}

// ParseName is the inverse of Name.String.
func ParseName(text string) (Name, bool) {
	stem, _, _ := strings.Cut(text, ".")
	for _, format := range allFormats {
		name := Name{Checksum: strings.Replace(stem, "-", ":", 1), Format: format}
		if name.String() == text {
			return name, name.Valid()
		}
	}
	return Name{}, false
}
