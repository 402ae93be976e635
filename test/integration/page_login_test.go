package integration

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness/browser"
)

// pageTeam is a namespace, with a name of each kind that only it has.
type pageTeam struct{ namespace, workload, image, packageName string }

// tokenFor returns the token of a new ServiceAccount that may list the pods of its namespace.
func (s *pageScenario) tokenFor(t *testing.T, namespace, name string) string {
	t.Helper()
	in := " -n " + namespace
	s.kubectl(t, "create serviceaccount "+name+in)
	s.kubectl(t, "create role "+name+" --verb=list --resource=pods"+in)
	s.kubectl(t, "create rolebinding "+name+" --role="+name+" --serviceaccount="+namespace+":"+name+in)
	return testenv.Must(s.Token(namespace, name))(t)
}

// logIn fills in the login form, which must have the focus.
func (s *pageScenario) logIn(t *testing.T, token string) {
	t.Helper()
	s.Await(t, `document.activeElement.id == "token"`)
	s.Paste(t, token)
	s.Enter(t)
}

func (s *pageScenario) checkLogins(t *testing.T) {
	s.VisitUntil(t, s.catalog.Exposed+"/workloads", "Log in", "!does not accept")
	s.logIn(t, "wrong")
	s.AwaitText(t, "main", "does not accept that token", "!StatefulSet")
	s.expectAudited(t, "login-refused")

	teams := []pageTeam{
		{s.mine, "StatefulSet/shop", "reg.test/mine:1", "router"},
		{s.theirs, "StatefulSet/bank", "reg.test/theirs:1", "ledger"},
	}
	for i, team := range teams {
		s.logIn(t, s.tokenFor(t, team.namespace, "viewer"))
		expectEqual(t, "the page after the login", s.catalog.Exposed+"/workloads", s.URL(t))
		s.expectOnlyTeam(t, team, teams[1-i])

		s.Follow(t, "button", "Log out")
		s.AwaitText(t, "h1", "Log in")
		s.Visit(t, s.catalog.Exposed+"/workloads")
		s.AwaitText(t, "main", "Log in", "!does not accept", "!StatefulSet")
	}
}

func (s *pageScenario) expectOnlyTeam(t *testing.T, own, other pageTeam) {
	t.Helper()
	for path, want := range map[string]string{
		"/":                          own.namespace,
		"/workloads":                 own.workload,
		"/images":                    own.image,
		"/advisories/" + oldAdvisory: own.workload,
		"/find?package=pad":          own.workload,
		"/findings":                  oldAdvisory,
		"/fixes":                     "Upgrade pad",
	} {
		s.VisitUntil(t, s.catalog.Exposed+path, want)
		// The markup includes the closed menus, and the links' addresses.
		markup := browser.Evaluate[string](t, s.Browser, `document.documentElement.outerHTML`)
		for _, hidden := range []string{other.namespace, other.workload, other.image, other.packageName} {
			if strings.Contains(markup, hidden) {
				t.Errorf("%s shows %s to the team of %s", path, hidden, own.namespace)
			}
		}
	}

	// Both teams have a match for each text, so the list cannot pass by being empty.
	s.search(t, "reg.test/")
	s.AwaitText(t, suggestions, "reg.test/", "!"+other.image, "!"+other.workload, "!"+other.namespace)
	s.search(t, "er")
	s.AwaitText(t, suggestions, own.packageName, "!"+other.packageName)
	s.Press(t, kb.Escape)
}

// refreshNow turns the refreshing off and on, so that the test need not wait for its timer.
func (s *pageScenario) refreshNow(t *testing.T) {
	t.Helper()
	s.TabTo(t, "#refresh", "")
	s.Press(t, kb.Enter)
	s.Await(t, `document.activeElement.ariaPressed == "false"`)
	s.Press(t, kb.Enter)
}

func (s *pageScenario) checkRestart(t *testing.T) {
	s.Visit(t, s.catalog.Exposed+"/workloads")
	s.logIn(t, s.tokenFor(t, s.theirs, "watcher"))
	s.VisitUntil(t, s.catalog.Exposed+"/workloads", "StatefulSet/bank")
	asOf := strings.TrimPrefix(s.Texts(t, ".as-of")[0], "As of ")

	s.catalog.Kill()
	s.refreshNow(t)
	s.AwaitText(t, "#offline", "The catalog cannot be reached", "is from "+asOf)
	s.AwaitText(t, "main", "StatefulSet/bank")
	s.expectAudited(t, "offline")

	// Only a page that has replaced its content can lose this mark.
	browser.Evaluate[bool](t, s.Browser, `document.querySelector("main").isStale = true`)
	testenv.Check(t, s.catalog.Start())
	s.Await(t, `!document.querySelector("main").isStale && !document.querySelector("#offline").textContent`)
	s.AwaitText(t, "main", "StatefulSet/bank", "!Log in")
}
