package doctor

import (
	"context"
	"strings"
	"time"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

const (
	catalogTimeout = 20 * time.Second
	databaseCheck  = "vulnerability database"
	databaseAdvice = "Check the chart's matcher.database.url, proxy and caBundle, or run: kubectl sbom db import FILE"
)

// checkMatcher asks the catalog about the matcher's database. checkDeployments has checked the pods of both.
func (d *doctor) checkMatcher(ctx context.Context) {
	if d.installation.Deployment("catalog") == nil {
		return
	}
	if d.installation.Deployment("matcher") == nil {
		d.report(Warning, "matcher",
			"It is not installed, so there are no vulnerability findings. Set the chart's matcher.enabled to true.")
		return
	}

	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	matching, err := cluster.QueryCatalog[catalogapi.Matching](ctx, d.Cluster, "database")
	if err != nil {
		d.reportError(databaseCheck, err)
		return
	}
	result, detail := diagnoseDatabase(&matching)
	d.report(result, databaseCheck, "%s", detail)
}

// diagnoseDatabase fails a database that can rule nothing out, and warns of one that soon will not.
func diagnoseDatabase(matching *catalogapi.Matching) (Result, string) {
	problem := ""
	if matching.Problem != "" {
		problem = strings.TrimRight(matching.Problem, ". ") + ". "
	}
	database := matching.Database
	if database == nil {
		return Failed, "There is none. " + problem + databaseAdvice
	}

	built := "built at " + database.Built.UTC().Format(time.RFC3339)
	switch {
	case database.Sample:
		return Warning, "It is a sample, with only a few advisories. " + problem + databaseAdvice
	case matching.Stale:
		return Failed, "It is stale: it was " + built + ". " + problem + databaseAdvice
	case problem != "":
		return Warning, "The one " + built + " is still in use. " + problem + databaseAdvice
	}
	return OK, "It was " + built + ", and comes from " + database.Source + "."
}
