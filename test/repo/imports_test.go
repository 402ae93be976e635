package repo

import (
	"regexp"
	"strings"
	"testing"
)

const module = "github.com/stocktake-k8s/stocktake"

// standardLibrary matches an import path whose first element has no dot.
const standardLibrary = `[^.]*$`

// listImports returns a field of `go list`, such as Deps, for all the packages. Outside the add-ons
// it runs with GOWORK=off, which also shows that the root module stands alone.
func listImports(t *testing.T, packages, field string) []string {
	env := []string{"GOWORK=off"}
	if strings.HasPrefix(packages, "./addons/") {
		env = nil
	}
	return strings.Fields(inRoot(t, env, "go", "list", "-f", `{{join .`+field+` "\n"}}`, packages))
}

func TestPublicPackagesAreCheapToImport(t *testing.T) {
	apiTypes := `^(k8s\.io/apimachinery/|` + module + `/pkg/api/|` + standardLibrary + `)`
	for packages, allowed := range map[string]string{
		"./pkg/api/...":    apiTypes,
		"./pkg/catalogapi": apiTypes,
		"./pkg/messages":   `^` + standardLibrary,
	} {
		for _, imported := range listImports(t, packages, "Imports") {
			if !regexp.MustCompile(allowed).MatchString(imported) {
				t.Errorf("%s imports %s", packages, imported)
			}
		}
	}
}

func TestProgramsLinkOnlyWhatTheyNeed(t *testing.T) {
	const (
		syft = `anchore/(syft|stereoscope|grype)`
		// The catalog's SQLite driver and Grype's register the same name, so a program with both panics as it starts.
		catalogSQLite = `^modernc.org/sqlite$`
		grypeSQLite   = `glebarez`
		bus           = module + `/internal/bus(/|$)|nats.go/jetstream`
		testOnly      = `nats-server|testenv`
	)
	for packages, forbidden := range map[string]string{
		"./services/watcher":    syft + `|` + testOnly,
		"./services/scheduler":  syft + `|` + testOnly,
		"./services/dispatcher": syft + `|` + testOnly,
		"./services/aggregator": syft + `|` + testOnly,
		"./services/catalog":    syft + `|` + testOnly + `|` + grypeSQLite,
		"./services/matcher":    testOnly + `|nats-io|` + catalogSQLite,
		"./cmd/kubectl-sbom":    syft + `|nats-server|sqlite`,
		"./cmd/scanner":         `nats-io|controller-runtime|anchore/grype`,
		"./cmd/natsinit":        `nats-io/nats|controller-runtime|anchore`,
		"./cmd/transfer":        syft + `|nats-io|controller-runtime`,
		"./addons/...":          bus,
	} {
		for _, linked := range listImports(t, packages, "Deps") {
			if regexp.MustCompile(forbidden).MatchString(linked) {
				t.Errorf("%s links %s", packages, linked)
			}
		}
	}
}

func TestCatalogQueriesKnowNeitherHTTPNorTheKubernetesCache(t *testing.T) {
	forbidden := regexp.MustCompile(`^net/http|controller-runtime|client-go|/(web|ingest|clusterstate|scanindex)$`)
	for _, imported := range listImports(t, "./services/catalog/internal/query", "Imports") {
		if forbidden.MatchString(imported) {
			t.Errorf("package query imports %s", imported)
		}
	}
}
