package grypedb

import (
	"cmp"
	"strings"
	"time"
)

// Record is one input to Grype's builder.
type Record interface {
	input() input
}

// input is a record as the builder reads it: an item in one of the formats of Vunnel, which gathers Grype's data.
type input struct {
	provider string
	// schema selects the builder's parser. It is never fetched.
	schema string
	item   any
}

func (i input) input() input { return i }

const (
	schemas      = "https://raw.githubusercontent.com/anchore/vunnel/main/schema/"
	githubSchema = schemas + "vulnerability/github-security-advisory/schema-1.0.3.json"
	distroSchema = schemas + "vulnerability/os/schema-1.1.0.json"
	nvdSchema    = schemas + "vulnerability/nvd/schema-1.0.1.json"
	osvSchema    = schemas + "vulnerability/osv/schema-1.6.1.json"
	kevSchema    = schemas + "vulnerability/known-exploited/schema-1.0.0.json"
	epssSchema   = schemas + "vulnerability/epss/schema-1.0.0.json"
	eolSchema    = schemas + "eol/schema-1.0.0.json"

	// someDay fills the dates that the builder requires and matching does not read.
	someDay = "2024-01-01"
)

// object is part of an item. The builder's own types are internal to Grype.
type object = map[string]any

// GitHub is a GitHub Security Advisory.
type GitHub struct {
	ID      string
	CVEs    []string
	Summary string
	// Severity is Critical, High, Medium or Low.
	Severity string
	// Vector is a CVSS 3.1 vector, or empty.
	Vector string
	// Ecosystem is java, npm, python, gem, go, rust, nuget or composer.
	Ecosystem string
	Affected  []Affected
	Withdrawn bool
}

// Affected is a range of a package's versions.
type Affected struct {
	// Package is GROUP:ARTIFACT for Java.
	Package string
	// Range is such as ">= 2.13.0 < 2.15.0".
	Range string
	// Fixed is empty if there is no fix.
	Fixed string
}

func (g GitHub) input() input {
	namespace := "github:" + g.Ecosystem
	var ranges []object
	for _, a := range g.Affected {
		ranges = append(ranges, object{
			"ecosystem": g.Ecosystem, "namespace": namespace, "name": a.Package, "range": a.Range, "identifier": a.Fixed,
		})
	}
	advisory := object{
		"ghsaId": g.ID, "CVE": g.CVEs, "Metadata": object{"CVE": g.CVEs}, "Summary": g.Summary, "Severity": g.Severity,
		"namespace": namespace, "url": "https://github.com/advisories/" + g.ID, "FixedIn": ranges,
	}
	if g.Vector != "" {
		advisory["CVSS"] = object{"version": "3.1", "vector_string": g.Vector}
	}
	if g.Withdrawn {
		advisory["withdrawn"] = someDay
	}
	return input{"github", githubSchema, object{"Advisory": advisory}}
}

// Distro is a distribution's advisory about one package of one release.
type Distro struct {
	ID string
	// CVEs is for an advisory whose ID is not a CVE.
	CVEs []string
	// Release is such as 12 or 3.18.
	Release string
	// Package is the source package.
	Package string
	// Fixed is empty if there is no fix, and "0" if the package was never affected.
	Fixed       string
	Severity    string
	Description string
}

// Debian is a record of the Debian Security Tracker.
type Debian Distro

func (d Debian) input() input {
	return Distro(d).of("debian", "debian", "dpkg", "https://security-tracker.debian.org/tracker/")
}

// Alpine is a record of Alpine's security database.
type Alpine Distro

func (a Alpine) input() input {
	return Distro(a).of("alpine", "alpine", "apk", "https://security.alpinelinux.org/vuln/")
}

// RedHat is a record about Red Hat Enterprise Linux, which also covers its rebuilds.
type RedHat Distro

func (r RedHat) input() input {
	return Distro(r).of("rhel", "rhel", "rpm", "https://access.redhat.com/security/cve/")
}

func (d Distro) of(provider, distro, versionFormat, site string) input {
	namespace := distro + ":" + d.Release
	var cves []object
	for _, cve := range d.CVEs {
		cves = append(cves, object{"Name": cve})
	}
	return input{provider, distroSchema, object{"Vulnerability": object{
		"Name": d.ID, "NamespaceName": namespace, "Description": d.Description, "Link": site + d.ID,
		"Severity": cmp.Or(d.Severity, "Unknown"), "Metadata": object{"CVE": cves},
		"FixedIn": []object{{
			"Name": d.Package, "NamespaceName": namespace, "Version": cmp.Or(d.Fixed, "None"), "VersionFormat": versionFormat,
		}},
	}}}
}

// NVD is a record of the National Vulnerability Database.
type NVD struct {
	ID          string
	Description string
	// Published may be zero.
	Published time.Time
	// Vector is a CVSS 3.1 vector, or empty.
	Vector string
	// Product is VENDOR:PRODUCT, as in a CPE. It is empty while the record awaits analysis.
	Product string
	// Fixed is the first version that is not affected.
	Fixed string
}

func (n NVD) input() input {
	cve := object{
		"id": n.ID, "vulnStatus": "Awaiting Analysis", "descriptions": []object{{"lang": "en", "value": n.Description}},
	}
	if !n.Published.IsZero() {
		cve["published"] = n.Published.UTC().Format("2006-01-02T15:04:05.000")
	}
	if n.Vector != "" {
		cve["metrics"] = object{"cvssMetricV31": []object{{
			"source": "nvd@nist.gov", "type": "Primary", "cvssData": object{"version": "3.1", "vectorString": n.Vector},
		}}}
	}
	if n.Product != "" {
		criteria := "cpe:2.3:a:" + n.Product + strings.Repeat(":*", 8)
		cve["vulnStatus"] = "Analyzed"
		cve["configurations"] = []object{{"nodes": []object{{
			"operator": "OR",
			"cpeMatch": []object{{"criteria": criteria, "versionEndExcluding": n.Fixed, "vulnerable": true}},
		}}}}
	}
	return input{"nvd", nvdSchema, object{"cve": cve}}
}

// Go is a record of the Go vulnerability database.
type Go struct {
	ID      string
	Aliases []string
	// Module is a module's path, or stdlib.
	Module string
	// Fixed has no leading v.
	Fixed string
	// Symbols maps an import path to its vulnerable functions.
	Symbols map[string][]string
}

func (g Go) input() input {
	var imports []object
	for path, symbols := range g.Symbols {
		imports = append(imports, object{"path": path, "symbols": symbols})
	}
	return input{"govulndb", osvSchema, object{
		"id": g.ID, "aliases": g.Aliases, "modified": someDay + "T00:00:00Z",
		"affected": []object{{
			"package":            object{"name": g.Module, "ecosystem": "Go"},
			"ranges":             []object{{"type": "SEMVER", "events": []object{{"introduced": "0"}, {"fixed": g.Fixed}}}},
			"ecosystem_specific": object{"imports": imports},
		}},
	}}
}

// KEV is an entry in CISA's catalogue of known exploited vulnerabilities.
type KEV struct {
	CVE string
}

func (k KEV) input() input {
	return input{"kev", kevSchema, object{"cveID": k.CVE, "dateAdded": someDay, "dueDate": someDay}}
}

// EPSS is the probability that a vulnerability is exploited.
type EPSS struct {
	CVE   string
	Score float64 `json:"epss"`
}

func (e EPSS) input() input {
	return input{"epss", epssSchema, object{"cve": e.CVE, "epss": e.Score, "percentile": e.Score, "date": someDay}}
}

// EndOfLife is the day on which a release stops getting advisories. It counts only if the release has one.
type EndOfLife struct {
	// Distro is such as debian or alpine.
	Distro, Release string
	Date            time.Time
}

func (e EndOfLife) input() input {
	return input{"eol", eolSchema, object{"product": e.Distro, "name": e.Release, "eolFrom": e.Date.Format(time.DateOnly)}}
}
