package ui

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/summary"
)

const suggestionsPerKind = 4

// suggestion is an entry of the search box's list.
type suggestion struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
	// Detail tells it from others with the same text.
	Detail string `json:"detail,omitempty"`
	URL    string `json:"url"`
	// Value is what a field for an image is filled in with.
	Value string `json:"value,omitempty"`
}

// ServeSuggestions offers what runs now. With the parameter only=images, it offers more images and nothing else.
func ServeSuggestions(w http.ResponseWriter, httpRequest *http.Request, view *query.View) error {
	r, err := newRequest(httpRequest, view)
	if err != nil {
		return err
	}
	suggestions := []suggestion{}
	if typed := r.params.Get("q"); typed != "" && len(typed) <= maxFilterLength {
		found, err := suggest(r, typed)
		if err != nil && !isNotFound(err) {
			return err
		}
		suggestions = append(suggestions, found...)
	}
	for i, s := range suggestions {
		suggestions[i].Text, suggestions[i].Detail = inventory.Printable(s.Text), inventory.Printable(s.Detail)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(suggestions) // fails only if the client has disconnected
	return nil
}

func suggest(r *request, typed string) (suggestions []suggestion, _ error) {
	scope := r.scope
	scope.When = catalogapi.When{}
	s, err := r.view.Summarize(r.ctx, scope)
	if err != nil {
		return nil, err
	}
	if r.params.Get("only") == "images" {
		return suggestImages(r, s.Inventory, typed, 2*suggestionsPerKind), nil
	}

	packages, err := r.view.SuggestPackages(r.ctx, scope, typed, suggestionsPerKind)
	for _, name := range packages {
		suggestions = append(suggestions, suggestion{Kind: "Package", Text: name, URL: r.link("/find", "package", name)})
	}
	return slices.Concat(suggestAdvisories(r, s, typed), suggestWorkloads(r, s.Inventory, typed), suggestions,
		suggestImages(r, s.Inventory, typed, suggestionsPerKind)), err
}

func suggestRunning(r *request, typed string) ([]suggestion, error) {
	s, err := r.view.Running(r.ctx, r.scope)
	if err != nil {
		return nil, err
	}
	return slices.Concat(suggestWorkloads(r, s, typed), suggestImages(r, s, typed, suggestionsPerKind)), nil
}

// suggestAdvisories has the most urgent first.
func suggestAdvisories(r *request, s *query.Summary, typed string) (suggestions []suggestion) {
	typed = strings.ToUpper(typed)
	hasText := func(name string) bool { return strings.Contains(strings.ToUpper(name), typed) }
	for _, f := range s.Findings() {
		name := f.Name
		if !hasText(name) {
			name = f.Advisory.ID
		}
		if hasText(name) && !slices.ContainsFunc(suggestions, func(s suggestion) bool { return s.Text == name }) {
			detail := string(f.Advisory.Severity) + ", " + f.Package.Name
			suggestions = append(suggestions, suggestion{Kind: "Advisory", Text: name, Detail: detail, URL: r.advisoryURL(name)})
		}
		if len(suggestions) == suggestionsPerKind {
			break
		}
	}
	return suggestions
}

func suggestWorkloads(r *request, s *summary.Inventory, typed string) (suggestions []suggestion) {
	// The kind may be abbreviated, so only the name is compared.
	typed = typed[strings.LastIndex(typed, "/")+1:]
	nameOf := func(w *summary.Workload) string { return w.Name }
	for _, w := range query.Closest(s.Workloads, nameOf, typed, suggestionsPerKind) {
		suggestions = append(suggestions, suggestion{
			Kind: "Workload", Text: w.String(), Detail: w.Namespace, URL: r.workloadURL(w.WorkloadKey),
		})
	}
	return suggestions
}

func suggestImages(r *request, s *summary.Inventory, typed string, limit int) (suggestions []suggestion) {
	nameOf := func(image *summary.Image) string { return joined(image.Refs) }
	if digest := inventory.DigestIn(typed); digest != "" {
		typed, nameOf = digest, func(image *summary.Image) string { return image.Digest }
	}
	for _, image := range query.Closest(s.Images, nameOf, typed, limit) {
		suggestions = append(suggestions, suggestion{
			Kind: "Image", Text: imageName(&image.Image), Detail: inventory.ShortDigest(image.Digest),
			URL: r.imageURL(&image.Image), Value: pinnedName(&image.Image),
		})
	}
	return suggestions
}
