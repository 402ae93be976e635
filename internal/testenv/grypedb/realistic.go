package grypedb

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"strconv"
	"strings"
)

// At scale 1.5, these give a file about as large as the published one was in 2025: 900 MB.
const (
	realisticCVEs = 300_000
	// Of the CVEs, one in so many also has such a record.
	oneInGitHub = 12
	oneInDebian = 3
	oneInKEV    = 200

	debianReleases = 5
	fillerPackages = 20_000
)

// Installed is a package that a benchmark's images have.
type Installed struct {
	// Ecosystem is as in GitHub, or debian for a source package of Debian 12.
	Ecosystem string
	Name      string
	// Past counts its advisories that were fixed in version 0.0.1. Matching has to read these and rule them out.
	Past int
	// Fixed has one version for each further advisory, which affects all earlier versions.
	Fixed []string
}

// Realistic generates advisories about the installed packages, among made-up ones about other packages. The scale
// applies to the latter. The result depends only on the arguments.
func Realistic(scale float64, installed []Installed) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		g := generator{random: rand.New(rand.NewPCG(1, 1)), yield: yield}
		for _, p := range installed {
			for range p.Past {
				g.advise(p.Ecosystem, p.Name, "0.0.1")
			}
			for _, fixed := range p.Fixed {
				g.advise(p.Ecosystem, p.Name, fixed)
			}
		}
		for i := 0; i < int(scale*realisticCVEs) && !g.stopped; i++ {
			ecosystem := ""
			if i%oneInGitHub == 1 {
				ecosystem = []string{"java", "npm", "python", "go"}[g.random.IntN(4)]
			} else if i%oneInDebian == 0 {
				ecosystem = "debian"
			}
			g.advise(ecosystem, fmt.Sprint("other", g.random.IntN(fillerPackages)), fmt.Sprintf("1.%d.0", i%50))
		}
	}
}

type generator struct {
	random  *rand.Rand
	yield   func(Record) bool
	stopped bool
	count   int
}

func (g *generator) emit(record Record) {
	g.stopped = g.stopped || !g.yield(record)
}

// advise emits all the records of a new CVE. Without an ecosystem, only the NVD has it.
func (g *generator) advise(ecosystem, name, fixed string) {
	g.count++
	cve := fmt.Sprintf("CVE-%d-%d", 2000+g.count%25, 100_000+g.count)
	description := g.text(90)
	severity := []string{"Critical", "High", "High", "Medium", "Medium", "Low"}[g.random.IntN(6)]
	const vector = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:N/I:N/A:H"

	product := fmt.Sprintf("vendor%d:product%d", g.count%1000, g.count%fillerPackages)
	g.emit(NVD{ID: cve, Description: description, Vector: vector, Product: product, Fixed: fixed})
	g.emit(EPSS{CVE: cve, Score: g.random.Float64() * g.random.Float64() * g.random.Float64()})
	if g.count%oneInKEV == 0 {
		g.emit(KEV{CVE: cve})
	}

	switch ecosystem {
	case "":
	case "debian":
		for i := range debianReleases {
			release := strconv.Itoa(10 + i)
			g.emit(Debian{ID: cve, Release: release, Package: name, Fixed: fixed, Severity: severity, Description: description})
		}
	default:
		g.emit(GitHub{
			ID: ghsaName(1000 + g.count), CVEs: []string{cve}, Summary: g.text(10), Severity: severity, Vector: vector,
			Ecosystem: ecosystem, Affected: []Affected{{Package: name, Range: "< " + fixed, Fixed: fixed}},
		})
	}
}

var vocabulary = strings.Fields(
	"a the of in crafted request allows remote attacker buffer parser service memory header",
)

func (g *generator) text(words int) string {
	chosen := make([]string, words)
	for i := range chosen {
		chosen[i] = vocabulary[g.random.IntN(len(vocabulary))]
	}
	return strings.Join(chosen, " ")
}
