package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// maxNamed limits the images or namespaces that one reason names. Its gap has them all.
const maxNamed = 3

// DecideFindings is like Decide for a question about findings. affectedImages counts the images with a finding that no
// exception covers. It reads none of the result's findings.
func DecideFindings(affectedImages int, result *catalogapi.FindingsResult) catalogapi.Verdict {
	gaps, matching := result.Gaps, &result.Matching
	// Any file that could not be read may hold an affected package, whatever its name.
	gaps.UnreadableFiles = slices.Clone(gaps.UnreadableFiles)
	for i := range gaps.UnreadableFiles {
		gaps.UnreadableFiles[i].Similar = true
	}

	var b verdictBuilder
	searched := gaps.Searched - countUnmatched(matching)
	if !result.FromRecord {
		b.addDatabaseGaps(matching, result.OnlyKnownExploited)
		if matching.Database == nil {
			searched = 0
		}
	}
	b.addMatchGaps(matching.Gaps)
	b.addGaps(&gaps)
	b.conclude(affectedImages, searched, &gaps)

	if result.Excepted > 0 {
		b.Summary += fmt.Sprintf(" Exceptions cover %s.", plural(result.Excepted, "finding"))
	}
	return b.Verdict
}

func countUnmatched(matching *catalogapi.Matching) (count int) {
	for _, gap := range matching.Gaps {
		if gap.Kind == catalogapi.GapNotMatched {
			count += len(gap.Images) + gap.MoreImages
		}
	}
	return count
}

func (b *verdictBuilder) addDatabaseGaps(matching *catalogapi.Matching, onlyKnownExploited bool) {
	database := matching.Database
	if database == nil {
		b.addMissing("NoDatabase", "There is no vulnerability database: %s",
			cmp.Or(matching.Problem, "the matcher has not loaded one yet."))
		return
	}

	if matching.Stale {
		b.addMissing("DatabaseStale", "The vulnerability database was built at %s, and lacks what was published since.",
			formatTime(&database.Built))
	}
	if database.Sample {
		b.addMissing("SampleDatabase", "The vulnerability database is a sample, with only a few advisories.")
	}
	const noKEV = "The vulnerability database does not say which vulnerabilities are known to be exploited."
	if database.NoKEV && onlyKnownExploited {
		b.addMissing("NoExploitData", noKEV)
	} else if database.NoKEV {
		b.addNote("NoExploitData", noKEV)
	}
	if name := matching.UnknownAdvisory; name != "" {
		b.addMissing("AdvisoryUnknown", "The vulnerability database does not say which packages %s affects. "+
			"Check the name, give its OSV record to affected -f, or find the package that it names.", name)
	}
	if matching.Problem != "" {
		b.addNote("DatabaseProblem", "The vulnerability database may not be the latest: %s", matching.Problem)
	}
}

func (b *verdictBuilder) addMatchGaps(gaps []catalogapi.MatchGap) {
	for _, gap := range gaps {
		message := gap.Message
		if len(gap.Images) > 0 {
			message = nameSome(gap.Images, gap.MoreImages) + ": " + message
		}
		if gap.Kind == catalogapi.GapSBOMImprecise {
			b.addNote(string(gap.Kind), "%s", message)
		} else {
			b.addMissing(string(gap.Kind), "%s", message)
		}
	}
}

// nameSome lists the first few names, and counts the rest together with more that are not given.
func nameSome(names []string, more int) string {
	if len(names) <= maxNamed {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed+more)
}
