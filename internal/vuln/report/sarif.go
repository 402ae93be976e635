package report

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

const sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

// SARIF returns a log with a rule for each advisory, and a result for each finding in each image. An excepted finding,
// if the result lists those, is suppressed. What is missing is in the invocation's notifications.
func SARIF(result *catalogapi.FindingsResult, toolVersion string) *sarif.Report {
	run := sarif.NewRun()
	run.Tool = sarif.NewTool().WithDriver(sarif.NewToolComponent().WithName(toolName).WithVersion(toolVersion))
	run.Invocations = append(run.Invocations, invocationOf(&result.Verdict))
	run.Properties = sarif.NewPropertyBag().
		Add("verdict", result.Answer).Add("summary", result.Summary).Add("excepted", result.Excepted)
	if database := result.Matching.Database; database != nil {
		run.Properties.Add("database", database)
	}
	if result.Time != nil {
		run.Properties.Add("time", result.Time)
	}

	images := distinctImagesOf(result)
	var ruleIndex map[string]int
	run.Tool.Driver.Rules, ruleIndex = rulesOf(result.Advisories)
	for i := range result.Findings {
		finding := &result.Findings[i]
		for _, in := range images.occurrencesOf(finding) {
			for _, item := range resultsOf(result, finding, &images.list[in.image], in) {
				item.RuleIndex = ruleIndex[*item.RuleID]
				run.Results = append(run.Results, item)
			}
		}
	}

	log := sarif.NewReport().AddRun(run)
	log.Schema = sarifSchema
	return log
}

// invocationOf marks an incomplete answer as unsuccessful, because a viewer would otherwise take the results that it
// lacks to be fixed.
func invocationOf(verdict *catalogapi.Verdict) *sarif.Invocation {
	invocation := sarif.NewInvocation().WithExecutionSuccessful(len(verdict.Missing) == 0)
	notify := func(level string, reasons []catalogapi.Reason) {
		for _, reason := range reasons {
			notification := sarif.NewNotification().WithLevel(level).WithMessage(messageOf(reason.Message))
			notification.Properties = sarif.NewPropertyBag().Add("kind", reason.Kind)
			invocation.AddToolExecutionNotification(notification)
		}
	}
	notify(sarif.LevelWarning, verdict.Missing)
	notify(sarif.LevelNote, verdict.Notes)
	return invocation
}

func resultsOf(
	result *catalogapi.FindingsResult, finding *catalogapi.Finding, image *catalogapi.Image, in *occurrence,
) []*sarif.Result {
	advisory := &result.Advisories[finding.Advisory]
	verb := "is"
	if finding.Uncertain {
		verb = "may be"
	}
	text := fmt.Sprintf("%s %s in %s %s affected by %s. %s",
		finding.Package.Name, finding.Package.Version, image.Name(), verb, advisory.ID, advice(finding))

	// The file and the fingerprint leave out the tag and the digest, so that a result outlives a rollout.
	ref, _ := imageref.Parse(image.Name())
	file := cmp.Or(ref.Repository, "image") + path.Join("/", finding.Package.Path)

	var results []*sarif.Result
	for _, group := range in.groups() {
		if group.exception != notExcepted && !result.ListsExcepted {
			continue
		}
		item := sarif.NewResult().WithRuleID(advisory.ID).WithLevel(levelOf(advisory)).WithMessage(messageOf(text))
		item.AddLocation(locationOf(file, group.workloads))
		item.Properties = sarif.NewPropertyBag().Add("package", finding.Package).Add("fix", finding.Fix).
			Add("image", image.Name()).Add("digest", image.Digest).Add("owners", ownersOf(group.workloads))
		if !in.firstSeen.IsZero() {
			item.Properties.Add("firstSeen", in.firstSeen)
		}
		if periods := periodsOf(group.workloads); len(periods) > 0 {
			item.Properties.Add("periods", periods)
		}

		identity := []string{advisory.ID, file, finding.Package.Name, finding.Package.Version}
		if group.exception != notExcepted {
			exception := &result.Exceptions[group.exception]
			identity = append(identity, exception.ID)
			item.AddSuppression(
				sarif.NewSuppression().WithKind("external").WithStatus("accepted").WithJustification(explain(exception)))
		}
		fingerprint := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", identity)))
		item.PartialFingerprints = map[string]string{"stocktakeFinding/v1": fingerprint}
		results = append(results, item)
	}
	return results
}

func locationOf(file string, workloads []catalogapi.Workload) *sarif.Location {
	// In a relative URI, a colon before a registry's port would end a scheme.
	uri := strings.ReplaceAll((&url.URL{Path: file}).EscapedPath(), ":", "%3A")
	location := sarif.NewLocation().WithPhysicalLocation(sarif.NewPhysicalLocation().
		WithArtifactLocation(sarif.NewArtifactLocation().WithURI(uri)).
		WithRegion(sarif.NewRegion().WithStartLine(1)))

	// SARIF forbids equal locations, and a workload is listed again for another tag or another period.
	listed := map[string]bool{}
	for _, workload := range workloads {
		if id := workloadID(workload); !listed[id] {
			listed[id] = true
			location.AddLogicalLocation(
				sarif.NewLogicalLocation().WithKind("resource").WithName(workload.Name).WithFullyQualifiedName(id))
		}
	}
	return location
}

// plainText escapes what SARIF would read as a link or a placeholder.
var plainText = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

func messageOf(text string) *sarif.Message {
	return sarif.NewMessage().WithText(plainText.Replace(text))
}
