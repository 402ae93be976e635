package grypedb

// SampleProvider is the provider that marks a database as a sample.
const SampleProvider = "stocktake-sample"

// Sample returns a record that adds SampleProvider to a database, and nothing else.
func Sample() Record {
	return input{SampleProvider, eolSchema, object{"product": "debian", "name": "0", "eolFrom": someDay}}
}

// Log4Shell returns GHSA-jfh8-c2jp-5v3q, which is CVE-2021-44228, with its KEV entry and an EPSS score.
func Log4Shell() []Record {
	const cve, log4j = "CVE-2021-44228", "org.apache.logging.log4j:log4j-core"
	return []Record{
		GitHub{
			ID: "GHSA-jfh8-c2jp-5v3q", CVEs: []string{cve}, Ecosystem: "java",
			Summary:  "Log4Shell: a logged string can make Log4j load and run remote code.",
			Severity: "Critical", Vector: "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:C/C:H/I:H/A:H",
			Affected: []Affected{
				{Package: log4j, Range: ">= 2.13.0 < 2.15.0", Fixed: "2.15.0"},
				{Package: log4j, Range: ">= 2.4 < 2.12.2", Fixed: "2.12.2"},
				{Package: log4j, Range: ">= 2.0-beta9 < 2.3.1", Fixed: "2.3.1"},
			},
		},
		KEV{CVE: cve},
		EPSS{CVE: cve, Score: 0.99999},
	}
}

// Unrelated returns advisories about a package that does not exist, in each of GitHub's main ecosystems, in Debian 11
// to 13, and in the NVD. A database with only these covers most test images, and finds nothing in them.
func Unrelated() []Record {
	const name = "stocktake-no-such-package"
	records := []Record{NVD{ID: "CVE-1999-90001", Product: "stocktake:no_such_package", Fixed: "1.0.0"}}
	for _, release := range []string{"11", "12", "13"} {
		records = append(records, Debian{ID: "CVE-1999-90002", Release: release, Package: name, Fixed: "1.0-1"})
	}
	for i, ecosystem := range []string{"java", "npm", "python", "gem", "go", "rust", "nuget", "composer"} {
		records = append(records, GitHub{
			ID: ghsaName(i), Ecosystem: ecosystem, Severity: "Low",
			Affected: []Affected{{Package: name, Range: "< 1.0.0", Fixed: "1.0.0"}},
		})
	}
	return records
}

// ghsaName returns a different well-formed name for each number.
func ghsaName(number int) string {
	const alphabet = "23456789cfghjmpqrvwx"
	name := []byte("GHSA-2222-2222-2222")
	for i := len(name) - 1; number > 0; i-- {
		if name[i] != '-' {
			name[i] = alphabet[number%len(alphabet)]
			number /= len(alphabet)
		}
	}
	return string(name)
}
