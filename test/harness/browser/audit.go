package browser

import (
	_ "embed"
	"fmt"
	"os"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

//go:embed faults.js
var findFaults string

// Preloading would fetch the stylesheet again, which tests axe-core against the content security policy.
const findViolations = `axe.run(%s, {
	preload: false,
	resultTypes: ["violations"],
	runOnly: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"],
}).then(results => results.violations.flatMap(violation =>
	violation.nodes.slice(0, 3).map(node => violation.id + ": " + node.html + "\n" + node.failureSummary)))`

// ExpectSound checks that the page is styled, has run its script, does not scroll sideways, has loaded only from its
// own origin, and has no element that came from markup in the data.
func (b *Browser) ExpectSound(t *testing.T) {
	t.Helper()
	for _, fault := range Evaluate[[]string](t, b, findFaults) {
		t.Errorf("%s: %s", b.URL(t), fault)
	}
}

// ExpectAccessible checks what a selector matches against axe-core's rules for WCAG 2.2 AA.
func (b *Browser) ExpectAccessible(t *testing.T, selector string) {
	t.Helper()
	if !Evaluate[bool](t, b, `"axe" in window`) {
		// The content security policy does not apply to what the debugger evaluates.
		source := testenv.Must(os.ReadFile(testenv.NeedTool(t, "axe-core")))(t)
		Evaluate[bool](t, b, string(source)+"\n;true")
	}
	for _, violation := range Evaluate[[]string](t, b, fmt.Sprintf(findViolations, quote(selector))) {
		t.Errorf("%s: %s", b.URL(t), violation)
	}
}

// ExpectOnFirstScreen checks that the first element that matches a selector shows in full without scrolling.
func (b *Browser) ExpectOnFirstScreen(t *testing.T, selector string) {
	t.Helper()
	fault := Evaluate[string](t, b, `{
		const box = document.querySelector(`+quote(selector)+`).getBoundingClientRect();
		const fits = box.height > 0 && box.left >= 0 && box.right <= innerWidth && box.bottom + scrollY <= innerHeight;
		fits ? "" : JSON.stringify(box);
	}`)
	if fault != "" {
		t.Errorf("%s: %s is not on the first screen: %s", b.URL(t), selector, fault)
	}
}
