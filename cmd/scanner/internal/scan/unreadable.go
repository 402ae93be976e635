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

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/correct"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
)

// databases are the catalogers whose one file lists all that a package manager has installed.
var databases = []string{
	ownCheck, "dpkg-db-cataloger", "apk-db-cataloger", "rpm-db-cataloger", "alpm-db-cataloger", "portage-cataloger", "nix-cataloger", "php-composer-installed-cataloger",
}

// ownCheck stands for a cataloger in the unknowns that are not Syft's.
const ownCheck = "database check"

// noPackages is how Syft reports a file that it read without an error, and that named nothing.
const noPackages = "unable to determine packages"

// harmless are Syft's other reports of that, and of details that no search needs.
var harmless = []string{
	"no package identified", "archive not cataloged", "unable to read golang version info", "unable to read golang arch info", "unable to read golang symbol info",
	"mtree", "python record file", "installed-files.txt",
}

// keepUnreadable leaves, of Syft's unknowns, the files that may hold packages which are not listed.
func keepUnreadable(document *syftsbom.SBOM, files file.Resolver) error {
	for at, reasons := range document.Artifacts.Unknowns {
		reasons = slices.DeleteFunc(reasons, func(reason string) bool {
			if strings.HasSuffix(reason, noPackages) {
				return !isDatabase(reason) || !isGarbled(at, files)
			}
			return slices.ContainsFunc(harmless, func(text string) bool { return strings.Contains(reason, text) })
		})
		if document.Artifacts.Unknowns[at] = reasons; len(reasons) == 0 {
			delete(document.Artifacts.Unknowns, at)
		}
	}
	damaged, err := correct.DamagedFiles(files)
	for at, damage := range damaged {
		finder := "file check"
		if damage.Database {
			finder = ownCheck
		}
		document.Artifacts.Unknowns[at] = []string{finder + ": " + damage.Cause.Error()}
	}
	return err
}

func isDatabase(reason string) bool {
	cataloger, _, _ := strings.Cut(reason, ":")
	return slices.Contains(databases, cataloger)
}

// isGarbled tells a damaged database that gave no package from one that has none, since parsers skip what they do not know.
func isGarbled(at file.Coordinates, files file.Resolver) bool {
	if path.Ext(at.RealPath) == ".md5sums" { // distroless keeps these among its status files
		return false
	}
	locations, _ := files.FilesByPath(at.RealPath)
	if len(locations) == 0 {
		return true
	}
	content, err := files.FileContentsByLocation(locations[0])
	if err != nil {
		return true
	}
	defer content.Close()
	start, _ := io.ReadAll(io.LimitReader(content, 64)) // what is read is enough to tell
	start = bytes.TrimSpace(start)
	return len(start) > 0 && !bytes.HasPrefix(start, []byte("Package:")) && start[0] != '{' && start[0] != '['
}

// unreadable lists what keepUnreadable left, databases first.
func unreadable(document *syftsbom.SBOM) (files []sbom.Unreadable) {
	for at, reasons := range document.Artifacts.Unknowns {
		_, cause, _ := strings.Cut(reasons[0], ": ")
		files = append(files, sbom.Unreadable{Path: at.RealPath, Reason: redact.Text(cause, 200), Database: slices.ContainsFunc(reasons, isDatabase)})
	}
	slices.SortFunc(files, func(a, b sbom.Unreadable) int {
		if a.Database && !b.Database {
			return -1
		} else if b.Database && !a.Database {
			return 1
		}
		return cmp.Compare(a.Path, b.Path)
	})
	if listed := sbom.MaxUnreadable - 1; len(files) > sbom.MaxUnreadable {
		return append(files[:listed], sbom.Unreadable{Reason: fmt.Sprintf("%d more files could not be read", len(files)-listed)})
	}
	return files
}
