package ui

import (
	"net/url"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/timerange"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// frame is what surrounds every page: the navigation, the search box and the filters.
type frame struct {
	Home       string
	Navigation []section
	// Filters holds those that the search form keeps, and Menus is empty until the caller has a view.
	Filters url.Values
	Path    string
	Menus   []menu
	Time    timeMenu
	// ClearURL is empty if no filter is set.
	ClearURL string

	AsOf       string
	Theme      string
	IsLoggedIn bool
}

type section struct {
	choice
	Icon string
}

var sections = []struct{ path, title, icon string }{
	{"/", "Overview", "overview"},
	{"/findings", "Findings", "findings"},
	{"/fixes", "Fixes", "fixes"},
	{"/workloads", "Workloads", "workloads"},
	{"/images", "Images", "images"},
	{"/licenses", "Licences", "licenses"},
	{"/diff", "Compare", "compare"},
	{"/scans", "Scans", "scans"},
}

// menu chooses a namespace or an owner.
type menu struct {
	Name, Title, Any, Value string
	Options                 []string
	// Others holds the parameters that its form keeps.
	Others url.Values
}

type timeMenu struct {
	catalogapi.When
	Text    string
	Presets []choice
	Others  url.Values
}

var timePresets = []struct{ since, title string }{
	{"", "Now"}, {"1h", "Last hour"}, {"24h", "Last 24 hours"}, {"7d", "Last 7 days"}, {"30d", "Last 30 days"},
	{"90d", "Last 90 days"}, {"365d", "Last year"},
}

func newFrame(r *request, current string) frame {
	f := frame{Home: r.link("/"), Filters: r.only(filterNames...), Path: r.path()}
	for _, s := range sections {
		link := choice{Text: s.title, URL: r.link(s.path), Current: s.path == current}
		f.Navigation = append(f.Navigation, section{choice: link, Icon: s.icon})
	}
	if theme, err := r.http.Cookie("stocktake-theme"); err == nil {
		f.Theme = theme.Value
	}
	_, err := r.http.Cookie(TokenCookie)
	f.IsLoggedIn = err == nil
	if len(f.Filters) > 0 {
		f.ClearURL = withParams(f.Path, r.without(filterNames...), nil)
	}
	if r.view == nil {
		return f
	}

	namespaces, owners := r.view.FilterChoices(r.isPast())
	f.Menus = []menu{
		newMenu(r, "namespace", "Namespace", "All namespaces", namespaces),
		newMenu(r, "owner", "Owner", "All owners", owners),
	}
	f.Time, f.AsOf = newTimeMenu(r), timerange.Format(r.view.Now().UTC())
	return f
}

func newMenu(r *request, name, title, all string, options []string) menu {
	m := menu{Name: name, Title: title, Any: all, Value: r.params.Get(name), Options: options, Others: r.without(name)}
	if m.Value != "" && !slices.Contains(options, m.Value) {
		m.Options = append([]string{m.Value}, options...)
	}
	return m
}

func newTimeMenu(r *request) timeMenu {
	when := r.scope.When
	m := timeMenu{When: when, Others: r.without("at", "since", "until")}
	switch {
	case when.At != "":
		m.Text = "At " + when.At
	case when.Until != "":
		m.Text = when.Since + " to " + when.Until
	default:
		m.Text = "Since " + when.Since
	}

	for _, preset := range timePresets {
		presetWhen := catalogapi.When{Since: preset.since}
		m.Presets = append(m.Presets, choice{
			Text: preset.title, URL: r.with(whenParams(presetWhen)...), Current: when == presetWhen,
		})
		if when == presetWhen {
			m.Text = preset.title
		}
	}
	return m
}
