package worker

import (
	"bytes"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/internal/vuln/matchapi"
)

// standInHistory is the catalog's past images. A fragment's ID is its index.
type standInHistory struct {
	sboms, fragments []string
	// answered counts the fragments that have a result, by database.
	answered map[string]int
}

func (h *standInHistory) pending(request matchapi.WorkRequest, got map[string]string) (work matchapi.Work) {
	for _, checksum := range h.sboms {
		if got[request.FragmentFormat+" "+checksum] == "" && got["deferred"] != checksum {
			work.Split = append(work.Split, checksum)
		}
	}
	for i := h.answered[request.DatabaseID]; i < len(h.fragments); i++ {
		work.Fragments = append(work.Fragments, matchapi.Fragment{ID: strconv.Itoa(i), Data: []byte(h.fragments[i])})
	}
	return work
}

func recordSplits(splits matchapi.Splits, got map[string]string) {
	for checksum, split := range splits.SBOMs {
		got[splits.FragmentFormat+" "+checksum] += deflate(string(bytes.Join(split.Fragments, []byte("+")))) + split.Problem
	}
}

// recordResults writes down each batch in brackets. A batch must go on where the last one ended.
func (h *standInHistory) recordResults(w http.ResponseWriter, batch matchapi.Batch, got map[string]string) {
	results, err := batch.Unpack()
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var run []string
	for range results {
		run = append(run, describe(results[strconv.Itoa(h.answered[batch.DatabaseID])]))
		h.answered[batch.DatabaseID]++
	}
	got["fragments "+batch.DatabaseID] += "[" + strings.Join(run, ", ") + "]"
}

func describe(result *vuln.Result) string {
	switch {
	case result == nil:
		return "out of order"
	case len(result.Gaps) > 0:
		return string(result.Gaps[0].Kind)
	case len(result.Findings) > 0:
		return deflate(result.Findings[0].Package.Name)
	}
	return "nothing"
}

func deflate(text string) string {
	if len(text) < 1<<20 {
		return text
	}
	return fmt.Sprint(len(text)>>20, " MiB")
}

func withFragments(t *testing.T, fragments ...string) *fixture {
	f := newFixture(t)
	f.catalog.history = standInHistory{fragments: fragments, answered: map[string]int{}}
	return f
}

func TestNoSBOMHoldsUpTheSplittingOfOthers(t *testing.T) {
	f := newFixture(t)
	f.catalog.history.sboms = []string{"missing", "cut", "broken", "two words"}
	testenv.Check(t, f.use(t, "db"))
	f.await(t, map[string]string{
		"status":       "db",
		"names db":     "db",
		"deferred":     "missing",
		"v1 cut":       "cut",
		"v1 broken":    "The SBOM could not be split: it is not JSON.",
		"v1 two words": "two+words",
	})
}

func TestAnSBOMWhoseFragmentsAreTooLargeIsAProblem(t *testing.T) {
	f := newFixture(t)
	f.catalog.history.sboms = []string{"49 MiB", "small"} // Base64 adds a third.
	testenv.Check(t, f.use(t, "db"))
	f.await(t, map[string]string{
		"status":    "db",
		"names db":  "db",
		"v1 49 MiB": "The SBOM's fragments could not be stored: it is over the limit of 64 MiB.",
		"v1 small":  "small",
	})
}

func TestOneBatchAnswersEveryFragment(t *testing.T) {
	f := withFragments(t, "a", "clean", "b")
	testenv.Check(t, f.use(t, "db"))
	f.await(t, map[string]string{"status": "db", "names db": "db", "fragments db": "[a, nothing, b]"})
}

func TestLargeResultsAreSentInConsecutiveRuns(t *testing.T) {
	f := withFragments(t, "a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "64 MiB", "clean")
	testenv.Check(t, f.use(t, "db"))
	f.await(t, map[string]string{
		"status": "db", "names db": "db", "fragments db": "[a, b, c, d, e, f][g, h, i][j][MatcherError][nothing]",
	})
}

func TestANewDatabaseDropsTheUnfinishedFragments(t *testing.T) {
	f := withFragments(t, "a", "slow")
	testenv.Check(t, f.use(t, "old"))
	<-f.engines["old"].blocked

	testenv.Check(t, f.use(t, "new"))
	f.await(t, map[string]string{"status": "new", "names old": "old", "names new": "new", "fragments new": "[a, slow]"})
}
