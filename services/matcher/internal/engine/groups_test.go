package engine

import (
	"testing"

	syftpkg "github.com/anchore/syft/syft/pkg"
)

func TestAJarWithAGuessedGroupIsAGapIfAnotherGroupsAdvisoryFits(t *testing.T) {
	e := open(t, buildDatabase(t, github("GHSA-h2", "java", "com.h2database:h2", "2.0.206", "CVE-2030-1")))
	jar := func(group, version string, pom *syftpkg.JavaPomProperties) syftpkg.Package {
		p := newPackage(syftpkg.JavaPkg, "h2", version, syftpkg.JavaArchive{PomProperties: pom})
		p.PURL = "pkg:maven/" + group + "/h2@" + version
		return p
	}

	guessed := on("", jar("h2", "1.4.200", nil)).matchWith(t, e)
	expect(t, summary(guessed), []string{
		`SBOMIncomplete: The group of the jar "h2-1.4.200" may be a guess, and another group's is affected.`,
	})
	expect(t, guessed.Gaps[0].Advisories, []string{"CVE-2030-1", "GHSA-h2"})

	for name, c := range map[string]struct {
		jar  syftpkg.Package
		want []string
	}{
		"a fixed version": {jar("h2", "2.1.0", nil), nil},
		"a right guess":   {jar("com.h2database", "1.4.200", nil), []string{"h2 GHSA-h2"}},
		"a stated group":  {jar("org.other", "1.0", &syftpkg.JavaPomProperties{GroupID: "org.other", ArtifactID: "h2"}), nil},
	} {
		t.Run(name, func(t *testing.T) { expect(t, summary(on("", c.jar).matchWith(t, e)), c.want) })
	}
}
