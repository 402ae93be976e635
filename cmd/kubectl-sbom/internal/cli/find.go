package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/sbom/match"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

type findOptions struct {
	purls    []string
	versions []string
	licenses []string
	inScope  bool
	when     catalogapi.When
}

func (a *app) newFindCommand() *cobra.Command {
	var opts findOptions
	command := &cobra.Command{
		Use:   "find [PACKAGE [VERSIONS]][, ...]",
		Short: "List the workloads that run a package",
		Long: `List the workloads that run a package, in all namespaces unless -n is given.

Paste a package as its advisory gives it: a name, a package URL or Maven coordinates, with or without
versions. A name may contain *. Separate several packages with commas. An advisory's ID is passed
on to the command affected.

--at and --since ask what ran in the past.
` + timeHelp + `

The exit code is 0 if anything matches, even possibly. It is 1 only if everything in the question was
searched and nothing could be what you meant. Otherwise it is 3, and the answer says what is missing.`,
		Example: `  kubectl sbom find log4j-core --version '<2.17.1'
  kubectl sbom find 'lodash <4.17.21, minimist <1.2.6' --in-scope
  kubectl sbom find pkg:npm/lodash@4.17.20 -n prod
  kubectl sbom find xz-utils --at 2026-03-03
  kubectl sbom find --license GPL,AGPL -o csv`,
		ValidArgsFunction: cobra.NoFileCompletions,
		// An invalid query is reported before connecting to the cluster.
		PreRunE: func(command *cobra.Command, args []string) (err error) {
			if opts.when, err = parseTimeFlags(command); err != nil {
				return err
			}
			query := opts.query(args)
			if advisoryIn(query) != "" {
				return nil
			}
			_, err = match.Parse(query.Package, query.Version, query.Licenses)
			return err
		},
		RunE: a.withCluster(func(ctx context.Context, c *cluster.Cluster, args []string) error {
			return a.runFind(ctx, c, opts.query(args))
		}),
	}

	flags := command.Flags()
	flags.StringArrayVar(&opts.versions, "version", nil,
		"A `range`, such as '<2.17.1', '>=2.0, <2.3.2 || =2.15.0' or 1.2.3; repeat it for alternatives")
	flags.StringArrayVar(&opts.licenses, "license", nil,
		"`Licences`, such as MIT, AGPL or 'GPL-3*'; list or repeat them to match any of several")
	flags.StringArrayVar(&opts.purls, "purl", nil, "A package `URL`, instead of the argument")
	flags.BoolVar(&opts.inScope, "in-scope", false, inScopeUsage)
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.Replace(name, "licence", "license", 1))
	})
	addTimeFlags(command)
	a.addOutputFlag(command, formatCSV)
	return command
}

func (o findOptions) query(args []string) catalogapi.Query {
	packages := slices.Clone(o.purls)
	if len(args) > 0 {
		packages = append(packages, strings.Join(args, " "))
	}
	return catalogapi.Query{
		Package:  strings.Join(packages, ", "),
		Version:  strings.Join(o.versions, " || "),
		Licenses: o.licenses,
		InScope:  o.inScope,
		When:     o.when,
	}
}

// advisoryIn returns the ID of the advisory that is all that the query asks for, or "".
func advisoryIn(query catalogapi.Query) string {
	if query.Version != "" || len(query.Licenses) > 0 || !match.IsAdvisory(query.Package) {
		return ""
	}
	name, _ := match.ParseAdvisory(query.Package) // IsAdvisory has parsed it
	return name
}

func (a *app) runFind(ctx context.Context, c *cluster.Cluster, query catalogapi.Query) error {
	if name := advisoryIn(query); name != "" {
		affected := catalogapi.FindingsQuery{Advisory: name, InScope: query.InScope, When: query.When}
		return a.runAffected(ctx, c, affected, nil)
	}

	query.Namespace = a.explicitNamespace(c)
	result, err := cluster.QueryCatalog[catalogapi.FindResult](ctx, c, "find?"+query.Encode())
	if err != nil {
		return err
	}

	if err := a.checkAnswer(&result.Verdict, query.When, result.Time); err != nil {
		return err
	}
	if err := a.printFindResult(&result); err != nil {
		return err
	}
	return exitCodeByAnswer[result.Answer]
}

// findOutput is what -o json and -o yaml print. Unlike the catalog's response, it has one entry per container.
type findOutput struct {
	catalogapi.Verdict
	Results []catalogapi.Row `json:"results"`
	catalogapi.Gaps
}

func (a *app) printFindResult(result *catalogapi.FindResult) error {
	if a.format.isStructured() {
		rows := slices.AppendSeq([]catalogapi.Row{}, result.Rows())
		return a.printStructured(findOutput{Verdict: result.Verdict, Results: rows, Gaps: result.Gaps})
	}

	var err error
	switch {
	case a.format == formatCSV:
		err = inventory.WriteCSV(a.stdout, result)
	case len(result.Matches) > 0:
		err = a.printMatches(result)
		a.notef("")
	}

	a.printVerdict(&result.Verdict)
	return err
}

func (a *app) printMatches(result *catalogapi.FindResult) error {
	past := result.Time != nil
	t := a.newTable("PACKAGE", "VERSION", "MATCH", "IMAGE", "NAMESPACE", "WORKLOAD", "CONTAINER", onlyIf(!past, "RUNNING"),
		onlyIf(past, "FROM"), onlyIf(past, "TO"), "PATH", "OWNER", "+DIGEST", "+LICENCES", "+URL")
	for row := range result.Rows() {
		image := withEarlierImages(imageText(row.RefsText(), row.ScannedByTag), row.EarlierImages)
		from, to := periodCells(row.Period)
		t.addRow(row.Package, row.Version, string(row.Match), image,
			inventory.NamespaceText(row.Namespace, row.NamespaceDeleted),
			row.Workload, row.Container, row.RunningText(), from, to,
			row.Path, row.Owner, row.Digest, strings.Join(row.Licenses, ","), row.PURL)
	}
	return t.flush()
}

func imageText(refs string, scannedByTag *metav1.Time) string {
	if scannedByTag == nil {
		return refs
	}
	return refs + " (by tag, " + relativeTime(scannedByTag) + ")"
}
