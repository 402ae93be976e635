package harness

import (
	"fmt"
	"time"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// HistoryTolerance is how far a time in the history may be from the true one.
const HistoryTolerance = 5 * time.Second

// Stamp returns a time as an argument of --at, --since or --until.
func Stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// HasWindows expects exactly these windows, each right to within HistoryTolerance. A zero To means that one is open.
func HasWindows(want ...catalogapi.TimeRange) Matcher[FindingsOutput] {
	isNear := func(a, b time.Time) bool { return a.Sub(b).Abs() <= HistoryTolerance }
	return Matcher[FindingsOutput]{
		Description: fmt.Sprint("the windows ", want),
		Matches: func(output FindingsOutput) bool {
			matches := len(output.Windows) == len(want)
			for i := 0; matches && i < len(want); i++ {
				got := &output.Windows[i]
				matches = isNear(got.From, want[i].From) && isNear(got.To, want[i].To) && !got.EndUnknown
			}
			return matches
		},
	}
}

// NothingMissing expects an answer that has no gap.
var NothingMissing = Matcher[FindingsOutput]{
	Description: "nothing missing",
	Matches:     func(output FindingsOutput) bool { return len(output.Missing) == 0 },
}
