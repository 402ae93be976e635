package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/sbom/match"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// maxDescribedAdvisories limits the sources whose rating is printed below the table.
const maxDescribedAdvisories = 3

func (a *app) newAffectedCommand() *cobra.Command {
	var (
		flags  findingsFlags
		file   string
		record []byte
	)
	command := &cobra.Command{
		Use:   "affected ADVISORY | -f FILE",
		Short: "List the workloads that an advisory affects, with the fixed version and the owner",
		Long: `List the workloads that an advisory affects, in all namespaces unless -n is given.

Name the advisory by any of its IDs, in any letter case, or paste the address of its page. If the vulnerability database
does not have it yet, give its OSV record with -f.

--at and --since list the windows in which each workload was affected: when it first ran the package, when Stocktake
first knew, and when it stopped. -o markdown prints a report to attach to an incident.

` + timeHelp + `

The exit code is 0 if anything is affected, even possibly. It is 1 only if everything in the question was matched
against a current database that knows the advisory. Otherwise it is 3, and the answer says what is missing.`,
		Example: `  kubectl sbom affected CVE-2021-44228
  kubectl sbom affected ghsa-jfh8-c2jp-5v3q --owner payments -o csv
  kubectl sbom affected CVE-2021-44228 --since 90d -o markdown > exposure.md
  kubectl sbom affected -f advisory.json`,
		ValidArgsFunction: cobra.NoFileCompletions,
		// An invalid question is reported before connecting to the cluster.
		PreRunE: func(command *cobra.Command, args []string) (err error) {
			if err := flags.parse(command, nil); err != nil {
				return err
			}
			switch {
			case (file == "") == (len(args) == 0):
				err = errors.New("give either an advisory, such as CVE-2021-44228, or its OSV record with -f")
			case file != "":
				record, err = a.readDocument(command.Context(), file, osvRecord)
			default:
				flags.query.Advisory, err = match.ParseAdvisory(strings.Join(args, " "))
			}
			return err
		},
		RunE: a.withCluster(func(ctx context.Context, c *cluster.Cluster, _ []string) error {
			return a.runAffected(ctx, c, flags.query, record)
		}),
	}

	command.Flags().StringVarP(&file, "filename", "f", "",
		"A JSON or YAML `file` with one OSV record, or - for standard input")
	a.addScopeFlags(command, &flags)
	flags.addExceptedFlag(command)
	addTimeFlags(command)
	a.addOutputFlag(command, append([]string{formatMarkdown}, findingsFormats...)...)
	return command
}

// runAffected asks about the OSV record, or about the query's advisory if record is nil.
func (a *app) runAffected(
	ctx context.Context, c *cluster.Cluster, query catalogapi.FindingsQuery, record []byte,
) (err error) {
	query.Namespace = a.explicitNamespace(c)
	path := "affected?" + query.Values().Encode()

	var result catalogapi.FindingsResult
	if record == nil {
		result, err = cluster.QueryCatalog[catalogapi.FindingsResult](ctx, c, path)
	} else {
		result, err = cluster.PostCatalog[catalogapi.FindingsResult](ctx, c, path, record)
	}
	if err != nil {
		return err
	}

	if err := a.checkAnswer(&result.Verdict, query.When, result.Time); err != nil {
		return err
	}
	if result.Time != nil && result.Windows == nil {
		result.Windows = []catalogapi.Window{} // JSON then has the field for every question about the past.
	}

	if a.format == formatMarkdown {
		query.Advisory = cmp.Or(query.Advisory, recordID(record))
		report := incidentReport{query: query, result: &result, now: time.Now()}
		_, err = io.WriteString(a.stdout, report.render())
	} else {
		err = a.printFindings(&result, a.printAffected)
	}
	if err != nil {
		return err
	}
	return exitCodeByAnswer[result.Answer]
}

func recordID(record []byte) string {
	var osv struct{ ID string }
	_ = json.Unmarshal(record, &osv) // The catalog has accepted the record.
	return cmp.Or(osv.ID, "the OSV record")
}

func (a *app) printAffected(result *catalogapi.FindingsResult) error {
	printTable := a.printFindingRows
	if len(result.Windows) > 0 {
		printTable = a.printWindows
	}
	err := printTable(result)
	a.notef("")
	for i := range min(len(result.Advisories), maxDescribedAdvisories) {
		a.notef("%s", describeAdvisory(&result.Advisories[i]))
	}
	return err
}

// describeAdvisory returns one line, such as "GHSA-jfh8-c2jp-5v3q (CVE-2021-44228): Critical, EPSS 94.4%. URL".
func describeAdvisory(advisory *catalogapi.Advisory) string {
	name := advisory.ID
	if common := advisory.CommonName(); common != name {
		name += " (" + common + ")"
	}
	facts := []string{string(advisory.Severity)}
	if advisory.Severity.Rank() == 0 {
		facts = []string{"severity unknown"}
	}
	if advisory.KnownExploited {
		facts = append(facts, "known to be exploited")
	}
	if advisory.EPSS > 0 {
		facts = append(facts, "EPSS "+epssText(advisory.EPSS))
	}
	return strings.TrimSpace(fmt.Sprintf("%s: %s. %s", name, strings.Join(facts, ", "), advisory.URL))
}
