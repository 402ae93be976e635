package cli

import (
	"bufio"
	"bytes"
	"slices"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/runtime/buildinfo"
	"github.com/stocktake-k8s/stocktake/internal/vuln/report"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

var findingsFormats = []string{formatCSV, formatSARIF, formatCycloneDX}

// findingsOutput is what -o json and -o yaml print. Unlike the catalog's response, it has one entry per workload.
type findingsOutput struct {
	catalogapi.Verdict
	Excepted int                 `json:"excepted"`
	Matching catalogapi.Matching `json:"matching"`
	catalogapi.Gaps
	Windows []catalogapi.Window `json:"windows,omitzero"`
	// Results must stay the last field: see streamFindings.
	Results []catalogapi.FindingRow `json:"results"`
}

// printFindings prints the result in the format of -o. It calls printTable if that is a table and there are findings.
func (a *app) printFindings(
	result *catalogapi.FindingsResult, printTable func(*catalogapi.FindingsResult) error,
) (err error) {
	output := findingsOutput{
		Verdict: result.Verdict, Excepted: result.Excepted, Matching: result.Matching, Gaps: result.Gaps,
		Windows: result.Windows, Results: []catalogapi.FindingRow{},
	}
	switch {
	case a.format == formatJSON:
		return a.streamFindings(&output, result)
	case a.format == formatYAML:
		output.Results = slices.AppendSeq(output.Results, result.Rows())
		return a.printStructured(output)
	case a.format == formatSARIF:
		err = a.printStructured(report.SARIF(result, buildinfo.Get()))
	case a.format == formatCycloneDX:
		err = a.printStructured(report.CycloneDX(result, buildinfo.Get(), time.Now()))
	case a.format == formatCSV:
		err = inventory.WriteFindingsCSV(a.stdout, result)
	case len(result.Findings) > 0:
		err = printTable(result)
	}

	verdict := result.Verdict
	if result.Excepted > 0 && !result.ListsExcepted {
		verdict.Summary += " --excepted lists what they cover."
	}
	a.printVerdict(&verdict)
	return err
}

// streamFindings prints output as JSON, with the result's rows in place of its empty Results. It encodes one row at a
// time, because a cluster can have a million.
func (a *app) streamFindings(output *findingsOutput, result *catalogapi.FindingsResult) error {
	head, err := encodeJSON(output, "")
	if err != nil {
		return err
	}
	const tail = "]\n}\n"
	out := bufio.NewWriter(a.stdout)
	_, _ = out.Write(printableJSON(bytes.TrimSuffix(head, []byte(tail)))) // Flush reports write errors

	separator, indent := "\n    ", ""
	for row := range result.Rows() {
		data, err := encodeJSON(&row, "    ")
		if err != nil {
			return err
		}
		_, _ = out.WriteString(separator)
		if _, err := out.Write(printableJSON(bytes.TrimSpace(data))); err != nil {
			return err
		}
		separator, indent = ",\n    ", "\n  "
	}
	_, _ = out.WriteString(indent + tail)
	return out.Flush()
}
