// Package ui renders the catalog's web page. Package web authenticates each request, and passes in the caller's
// query.View, so nothing here decides who sees what.
//
// Each file with a page turns a request (request.go) into a page (page.go) that has a verdict (verdict.go) and tables
// (table.go). The same page is then written as HTML from the templates, or as the CSV of one of its tables. Every state
// is in the URL. The script in assets only adds suggestions, copying and refreshing.
package ui

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"net/http"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
)

// ContentSecurityPolicy allows nothing inline, and nothing from another origin.
const ContentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// TokenCookie holds the token of a browser that has logged in.
const TokenCookie = "stocktake-token"

// Handler answers an authenticated request. If it returns an error, it has not written a response.
type Handler = func(http.ResponseWriter, *http.Request, *query.View) error

// Pages returns the handler of each pattern of an http.ServeMux.
func Pages() map[string]Handler {
	handlers := map[string]Handler{}
	for path, build := range map[string]pageBuilder{
		"/{$}":               overviewPage,
		"/trend":             trendPage,
		"/findings":          findingsPage,
		"/advisories/{name}": advisoryPage,
		"/fixes":             fixesPage,
		"/fix":               fixPage,
		"/workloads":         workloadsPage,
		"/images":            imagesPage,
		"/image":             imagePage,
		"/diff":              comparePage,
		"/licenses":          licensesPage,
		"/license":           licensePage,
		"/scans":             scansPage,
		"/search":            searchPage,
		"/find":              findPage,

		"/workloads/{namespace}/{kind}/{name}": workloadPage,
		"/images/{namespace}/{name}":           imageScanPage,
	} {
		handlers["GET "+path] = build.serve
	}
	return handlers
}

//go:embed assets
var assetFiles embed.FS

var assets, _ = fs.Sub(assetFiles, "assets") // It fails only for an invalid path.

// assetVersion changes with the assets, so that a browser can keep them for good.
var assetVersion = func() string {
	hash := sha256.New()
	entries, _ := fs.ReadDir(assets, ".")
	for _, entry := range entries {
		content, _ := fs.ReadFile(assets, entry.Name())
		hash.Write(content)
	}
	return hex.EncodeToString(hash.Sum(nil)[:6])
}()

// AddAssets adds the routes of the stylesheet, the script and the icon, which need no authentication.
func AddAssets(mux *http.ServeMux) {
	entries, _ := fs.ReadDir(assets, ".")
	for _, entry := range entries {
		mux.HandleFunc("GET /"+entry.Name(), func(w http.ResponseWriter, r *http.Request) {
			if r.FormValue("v") == assetVersion {
				w.Header().Set("Cache-Control", "max-age=31536000, immutable")
			}
			http.ServeFileFS(w, r, assets, entry.Name())
		})
	}
}
