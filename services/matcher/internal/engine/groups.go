package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	grypepkg "github.com/anchore/grype/grype/pkg"
	"github.com/anchore/grype/grype/search"
	"github.com/anchore/grype/grype/version"
	"github.com/anchore/grype/grype/vulnerability"
	syftpkg "github.com/anchore/syft/syft/pkg"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// loadMavenNames maps each artifact ID, in lower case, to the names GROUP:ARTIFACT that have advisories.
func (d *database) loadMavenNames(ctx context.Context) (map[string][]string, error) {
	names, err := d.texts(ctx, "SELECT name FROM packages WHERE ecosystem = ? COLLATE NOCASE", string(syftpkg.JavaPkg))
	byArtifact := map[string][]string{}
	for _, name := range names {
		_, artifact, _ := strings.Cut(strings.ToLower(name), ":")
		byArtifact[artifact] = append(byArtifact[artifact], name)
	}
	return byArtifact, err
}

// advisoriesOfOtherGroups returns all the names of the advisories that would affect a jar if it were of another group.
// Syft guesses the group of a jar that has no pom.properties, and Grype trusts the guess.
func (e *Engine) advisoriesOfOtherGroups(s subject, p grypepkg.Package, provider vulnerability.Provider) []string {
	if jar, _ := s.Metadata.(syftpkg.JavaArchive); p.Type != syftpkg.JavaPkg || jar.PomProperties != nil {
		return nil
	}
	candidates := e.database.mavenNames[strings.ToLower(p.Name)]
	isCandidate := func(searched string) bool {
		return slices.ContainsFunc(candidates, func(name string) bool { return strings.EqualFold(name, searched) })
	}
	if slices.ContainsFunc(provider.PackageSearchNames(p), isCandidate) {
		return nil // The database knows the artifact in this group, which confirms the guess.
	}

	var names []string
	for _, name := range candidates {
		// The provider keeps its errors.
		found, _ := provider.FindVulnerabilities(
			search.ByEcosystem(p.Language, p.Type), search.ByPackageName(name),
			search.ByVersion(*version.New(p.Version, grypepkg.VersionFormat(p))),
		)
		for _, v := range found {
			if v.Status != "withdrawn" {
				names = append(append(names, v.ID), e.database.aliases.aliasesOf(v.ID, nil)...)
			}
		}
	}
	return sortedSet(names)
}

// groupGaps returns a gap for each jar that may be affected under another group.
func groupGaps(packages []*imagePackage) (found []catalogapi.MatchGap) {
	const message = "The group of the jar %.100q may be a guess, and another group's is affected."
	seen := map[*outcome]bool{}
	for _, p := range packages {
		if p.outcome != nil && len(p.outcome.otherGroups) > 0 && !seen[p.outcome] {
			seen[p.outcome] = true
			found = append(found, catalogapi.MatchGap{
				Kind:       catalogapi.GapSBOMIncomplete,
				Message:    fmt.Sprintf(message, p.subject.Name+"-"+p.subject.Version),
				Advisories: p.outcome.otherGroups,
			})
		}
	}
	return found
}
