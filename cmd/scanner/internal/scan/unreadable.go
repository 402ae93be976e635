package scan

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/anchore/syft/syft/file"
	syftsbom "github.com/anchore/syft/syft/sbom"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/syftfix"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
)

// Syft records each file that it could not fully read as an "unknown", with reasons of the form "cataloger: cause".
// This file reduces the unknowns to the files that may contain unlisted packages.

const (
	// databaseCheck and fileCheck take the place of a cataloger's name for the damage that syftfix finds.
	databaseCheck = "database check"
	fileCheck     = "file check"

	// noPackagesReason is Syft's reason for a file that parsed without an error but listed no packages.
	noPackagesReason = "unable to determine packages"

	// maxReasonBytes limits the reason that the SBOM gives for one file.
	maxReasonBytes = 200
	// databaseHeaderBytes is how much of a file is read to recognize its format.
	databaseHeaderBytes = 64
)

// databaseCatalogers read the files in which a package manager lists everything that it has installed.
var databaseCatalogers = []string{
	databaseCheck,
	"alpm-db-cataloger",
	"apk-db-cataloger",
	"dpkg-db-cataloger",
	"nix-cataloger",
	"php-composer-installed-cataloger",
	"portage-cataloger",
	"rpm-db-cataloger",
}

// harmlessReasons appear in reports that a file has no packages, or lacks a detail that no search uses.
var harmlessReasons = []string{
	"no package identified",
	"archive not cataloged",
	"unable to read golang version info",
	"unable to read golang arch info",
	"unable to read golang symbol info",
	"mtree",
	"python record file",
	"installed-files.txt",
}

// dropHarmlessUnknowns removes the unknowns that cannot hide a package.
func dropHarmlessUnknowns(document *syftsbom.SBOM, files file.Resolver) {
	unknowns := document.Artifacts.Unknowns
	for coordinates, reasons := range unknowns {
		unknowns[coordinates] = slices.DeleteFunc(reasons, func(reason string) bool {
			return isHarmless(reason, coordinates.RealPath, files)
		})
		if len(unknowns[coordinates]) == 0 {
			delete(unknowns, coordinates)
		}
	}
}

func isHarmless(reason, filePath string, files file.Resolver) bool {
	if strings.HasSuffix(reason, noPackagesReason) {
		return !isDatabaseReason(reason) || !isCorruptDatabase(filePath, files)
	}
	return slices.ContainsFunc(harmlessReasons, func(harmless string) bool {
		return strings.Contains(reason, harmless)
	})
}

func isDatabaseReason(reason string) bool {
	cataloger, _, _ := strings.Cut(reason, ":")
	return slices.Contains(databaseCatalogers, cataloger)
}

// isCorruptDatabase distinguishes a corrupt database from a valid one with no packages. Syft reports both in the
// same way, because its parsers skip what they do not understand.
func isCorruptDatabase(filePath string, files file.Resolver) bool {
	// Distroless images keep checksum files next to their status files.
	if path.Ext(filePath) == ".md5sums" {
		return false
	}

	locations, _ := files.FilesByPath(filePath)
	if len(locations) == 0 {
		return true
	}
	content, err := files.FileContentsByLocation(locations[0])
	if err != nil {
		return true
	}
	defer content.Close()

	header, _ := io.ReadAll(io.LimitReader(content, databaseHeaderBytes)) // A partial read is enough to decide.
	header = bytes.TrimSpace(header)
	if len(header) == 0 {
		return false
	}
	isDpkgStatus := bytes.HasPrefix(header, []byte("Package:"))
	isJSON := header[0] == '{' || header[0] == '['
	return !isDpkgStatus && !isJSON
}

// addDamagedFiles adds an unknown for each damaged file that Syft's parsers accepted.
func addDamagedFiles(document *syftsbom.SBOM, files file.Resolver) error {
	damaged, err := syftfix.DamagedFiles(files)
	if err != nil {
		return err
	}
	for coordinates, damage := range damaged {
		check := fileCheck
		if damage.IsDatabase {
			check = databaseCheck
		}
		document.Artifacts.Unknowns[coordinates] = []string{check + ": " + damage.Cause.Error()}
	}
	return nil
}

// unreadableFiles returns the unknowns as the SBOM lists them: databases first, and at most sbom.MaxUnreadable.
func unreadableFiles(document *syftsbom.SBOM) []sbom.Unreadable {
	var files []sbom.Unreadable
	for coordinates, reasons := range document.Artifacts.Unknowns {
		_, cause, _ := strings.Cut(reasons[0], ": ")
		files = append(files, sbom.Unreadable{
			Path:     coordinates.RealPath,
			Reason:   redact.Text(cause, maxReasonBytes),
			Database: slices.ContainsFunc(reasons, isDatabaseReason),
		})
	}
	slices.SortFunc(files, databasesFirst)
	if len(files) <= sbom.MaxUnreadable {
		return files
	}

	const listed = sbom.MaxUnreadable - 1
	summary := sbom.Unreadable{Reason: fmt.Sprintf("%d more files could not be read", len(files)-listed)}
	return append(files[:listed], summary)
}

func databasesFirst(a, b sbom.Unreadable) int {
	switch {
	case a.Database == b.Database:
		return cmp.Compare(a.Path, b.Path)
	case a.Database:
		return -1
	default:
		return 1
	}
}
