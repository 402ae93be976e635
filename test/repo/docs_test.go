package repo

import (
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

const manualIndex = "docs/README.md"

// link is a link or an image that points into the repository.
type link struct {
	// written is the destination as the page has it, and file is that path from the repository's root.
	written, file string
	anchor        string
}

type page struct {
	anchors map[string]bool
	links   []link
}

// droppedFromAnchors matches what GitHub leaves out when it turns a heading into an anchor.
var droppedFromAnchors = regexp.MustCompile(`[^\pL\pN _-]`)

func parsePage(name string, source []byte) page {
	parsed := page{anchors: map[string]bool{}}
	addLink := func(destination []byte) {
		target, err := url.Parse(string(destination))
		if err != nil {
			target = &url.URL{Path: string(destination)}
		}
		if target.Scheme != "" {
			return
		}
		file := name
		if target.Path != "" {
			file = path.Join(path.Dir(name), target.Path)
		}
		parsed.links = append(parsed.links, link{written: string(destination), file: file, anchor: target.Fragment})
	}

	document := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // this walker never fails
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Heading:
			title := droppedFromAnchors.ReplaceAllString(strings.ToLower(string(node.Lines().Value(source))), "")
			parsed.anchors[strings.ReplaceAll(title, " ", "-")] = true
		case *ast.Link:
			addLink(node.Destination)
		case *ast.Image:
			addLink(node.Destination)
		}
		return ast.WalkContinue, nil
	})
	return parsed
}

// sourceFiles lists the repository's files, without hidden directories and build output.
func sourceFiles(t *testing.T, repository fs.FS) (names []string) {
	testenv.Check(t, fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case !entry.IsDir():
			names = append(names, name)
		case strings.HasPrefix(entry.Name(), ".") || name == "bin" || name == "dist":
			return fs.SkipDir
		}
		return nil
	}))
	return names
}

func readPages(t *testing.T, repository fs.FS) map[string]page {
	pages := map[string]page{}
	for _, name := range sourceFiles(t, repository) {
		if path.Ext(name) == ".md" {
			pages[name] = parsePage(name, testenv.Must(fs.ReadFile(repository, name))(t))
		}
	}
	return pages
}

// brokenLinks returns, for each page, the links that lead to no file or to no heading.
func brokenLinks(t *testing.T, repository fs.FS) map[string][]string {
	pages := readPages(t, repository)
	broken := map[string][]string{}
	for name, page := range pages {
		for _, link := range page.links {
			_, err := fs.Stat(repository, link.file)
			if err != nil || link.anchor != "" && !pages[link.file].anchors[link.anchor] {
				broken[name] = append(broken[name], link.written)
			}
		}
	}
	return broken
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for name, links := range brokenLinks(t, os.DirFS(testenv.Root())) {
		t.Errorf("%s has broken links: %v", name, links)
	}
}

func TestTheLinkCheckFindsMissingFilesAndHeadings(t *testing.T) {
	repository := fstest.MapFS{
		"docs/target.md": {Data: []byte("## A scan's `status`\n\n```sh\n# a comment\n```\n")},
		"README.md": {Data: []byte(`
[file](docs/target.md) [heading](docs/target.md#a-scans-status) [web](https://example.test/gone)
[gone](docs/gone.md) ![gone](gone.png) [comment](docs/target.md#a-comment)

| In a table |
|---|
| [own heading](#gone) |
`)},
	}
	want := map[string][]string{"README.md": {"docs/gone.md", "gone.png", "docs/target.md#a-comment", "#gone"}}
	if diff := cmp.Diff(want, brokenLinks(t, repository)); diff != "" {
		t.Error(diff)
	}
}

func TestEveryPageIsInTheIndexOrInItsAddOnsPage(t *testing.T) {
	pages := readPages(t, os.DirFS(testenv.Root()))
	listed := map[string]bool{manualIndex: true}
	for name, page := range pages {
		if strings.HasPrefix(name, "docs/") && path.Base(name) == "README.md" {
			for _, link := range page.links {
				listed[link.file] = true
			}
		}
	}
	for name := range pages {
		if strings.HasPrefix(name, "docs/") && !listed[name] {
			t.Errorf("neither %s nor an add-on's README.md links to %s", manualIndex, name)
		}
	}
}

// repositoryPath matches a path of this repository in backquotes, such as `internal/bus`.
var repositoryPath = regexp.MustCompile(
	"`((?:addons|cmd|deploy|docs|examples|hack|internal|pkg|services|test)/[\\w./-]*)`")

func TestEveryPathThatTheDocsNameExists(t *testing.T) {
	repository := os.DirFS(testenv.Root())
	for name := range readPages(t, repository) {
		source := testenv.Must(fs.ReadFile(repository, name))(t)
		for _, match := range repositoryPath.FindAllSubmatch(source, -1) {
			if _, err := fs.Stat(repository, path.Clean(string(match[1]))); err != nil {
				t.Errorf("%s names %s, which does not exist", name, match[1])
			}
		}
	}
}

// Users cannot read the project's design documents, so a text has to state the fact or name a public standard.
func TestNoTextCitesAnUnnamedDocument(t *testing.T) {
	citation := regexp.MustCompile(`(?i)\bthe[\s/#]+specification\b`)
	repository := os.DirFS(testenv.Root())
	for _, name := range sourceFiles(t, repository) {
		if found := citation.Find(testenv.Must(fs.ReadFile(repository, name))(t)); found != nil {
			t.Errorf("%s cites %q", name, found)
		}
	}
}
