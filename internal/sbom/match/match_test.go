package match

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// listed reads packages that are written as URLs. A Maven group is a guess if the URL ends in #guess.
// All are in one image, but for those that end in #apart.
func listed(urls string) (packages []sbom.Package) {
	for text := range strings.FieldsSeq(urls) {
		text, guess := strings.CutSuffix(text, "#guess")
		text, apart := strings.CutSuffix(text, "#apart")
		p := sbom.Package{PURL: text}
		if apart {
			p.Path = "another image"
		}
		url := sbom.ParsePURL(p)
		switch p.Name, p.Version = url.Name, cmp.Or(url.Version, "UNKNOWN"); {
		case url.Type == "maven" && !guess:
			p.Group = url.Namespace
		case url.Namespace != "" && slices.Contains([]string{"npm", "golang", "composer"}, url.Type):
			p.Name = url.Namespace + "/" + url.Name
		}
		packages = append(packages, p)
	}
	return packages
}

// answer searches as the catalog does: by keys, and for similar names only if nothing matches.
func answer(packages []sbom.Package, text, version string) string {
	q, err := Parse(text, version, nil)
	if err != nil {
		return "error: " + err.Error()
	}
	under := func(keys func([]string) []string) func(sbom.Package) bool {
		return func(p sbom.Package) bool {
			return slices.ContainsFunc(keys(Keys(p)), func(key string) bool { return slices.Contains(Keys(p), key) })
		}
	}
	var (
		found, candidates []sbom.Package
		said              []string
	)
	for _, p := range packages {
		if kind := q.Match(p); kind != None && under(q.Keys)(p) {
			found, said = append(found, p), append(said, fmt.Sprint(p.Name, " ", kind))
		} else if under(q.Keys)(p) || under(q.SimilarKeys)(p) {
			candidates = append(candidates, p)
		}
	}
	if err := q.Check(func() []sbom.Package { return slices.Concat(found, candidates) }); err != nil {
		return "error: " + err.Error()
	}
	var located []Candidate
	for _, p := range candidates {
		located = append(located, Candidate{Package: p, Images: []int{len(p.Path)}})
	}
	for _, p := range q.Similar(located) {
		if len(found) == 0 {
			said = append(said, p.Name+" similar")
		}
	}
	return cmp.Or(strings.Join(said, ", "), "no")
}

// expect takes queries as "package" or "package | version".
func expect(t *testing.T, urls string, cases map[string]string) {
	t.Helper()
	for query, want := range cases {
		text, version, _ := strings.Cut(query, " | ")
		got := answer(listed(urls), text, version)
		if cause, refused := strings.CutPrefix(want, "error: "); got != want && (!refused || !strings.HasPrefix(got, "error: ") || !strings.Contains(got, cause)) {
			t.Errorf("%q: got %q, want %q", query, got, want)
		}
	}
}

func TestAURLMatchesOnItsTypeAndName(t *testing.T) {
	const log4j = "pkg:maven/org.apache.logging.log4j/log4j-core"
	expect(t, log4j+"@2.14.1 pkg:maven/ldap-core/ldap-core@3.1.4#guess pkg:deb/ubuntu/curl@7.81.0-1?arch=amd64 pkg:generic/nginx@1.25.3 pkg:conda/numpy@1.26.0", map[string]string{
		log4j + "@2.14.1?type=jar": "log4j-core exact", log4j + "@2.14.1?classifier=sources#a/b": "log4j-core exact", "PKG:Maven/log4j-core@2.14.1.0": "log4j-core exact",
		log4j + "@2.17.1?type=jar": "no", log4j + " <2.15": "log4j-core exact", log4j + "@<2.14": "no", log4j + "@2.x": "log4j-core exact",
		"pkg:maven/org.apache.logging.log4j:log4j-core": "log4j-core exact", "pkg:maven/org.apache.logging.log4j/*": "log4j-core exact, ldap-core possible",
		"pkg:maven/com.other/log4j-core": "no", "pkg:npm/log4j-core": "no", "pkg:maven/org.apache.logging.log4j/log4j@2.14.1": "log4j-core similar",
		"org.example.ldap:ldap-core": "ldap-core possible", "pkg:maven/org.example.ldap/ldap-core@3.1.4": "ldap-core possible", "org.example.ldap/ldap-core": "ldap-core possible",
		"pkg:deb/debian/curl?arch=arm64": "curl possible", "pkg:deb/curl": "curl exact", "pkg:rpm/redhat/curl": "no", "pkg:generic/curl@7.81.0": "curl possible",
		"pkg:deb/debian/nginx": "nginx possible", "pkg:pypi/numpy@1.26": "numpy possible", "pkg:swift/nothing": "no",
		"pkg:jar/log4j-core": "error: no package has the type", "pkg:": "error: is not a package URL", log4j + "@2.14.1 | <2": "error: no version is both",
	})
}

func TestSourcePackagesAndUpstreamVersions(t *testing.T) {
	expect(t, `pkg:deb/debian/libssl3@3.0.11-1~deb12u2?upstream=openssl pkg:deb/debian/xz-utils@5.6.0-0.2 pkg:deb/debian/zlib1g@1:1.2.13.dfsg-1?upstream=zlib
		pkg:deb/debian/libdevmapper1@2:1.02.185-2?upstream=lvm2%402.03.16-2 pkg:rpm/rocky/glibc-common@2.34-60.el9?upstream=glibc-2.34-60.el9.src.rpm
		pkg:apk/alpine/ssl_client@1.36.1-r2?upstream=busybox pkg:deb/debian/openjdk-17-jre@17.0.9%2B9-1?upstream=openjdk-17 pkg:deb/debian/libpython3.11@3.11.2-6?upstream=python3.11`, map[string]string{
		"openssl": "libssl3 source", "openssl*": "libssl3 source", "pkg:deb/debian/openssl": "libssl3 source", "pkg:deb/debian/openssl?arch=source": "libssl3 source",
		"openssl | <3.0.7": "no", "openssl 3.0.11": "libssl3 source", "libssl": "libssl3 possible",
		"xz-utils | 5.6.0": "xz-utils upstream", "pkg:deb/debian/xz-utils@5.6.0": "xz-utils upstream", "xz | 5.6.0 || 5.6.1": "xz-utils similar", "xz | 5.4": "no",
		"zlib1g | <=1.2.13": "zlib1g upstream", "zlib | <=1.2.13": "zlib1g source", "zlib1g | <1.2.13": "no",
		"lvm2 | 2.03.16": "libdevmapper1 source", "lvm2 | <2": "no", "glibc <2.35": "glibc-common source", "busybox@1.36.1": "ssl_client source",
		"openjdk | <=17.0.9": "openjdk-17-jre possible", "java 17": "openjdk-17-jre possible", "openjdk | <8u341": "no", "python <3.11.4": "libpython3.11 possible",
	})
}

func TestJavaAndGo(t *testing.T) {
	expect(t, "pkg:generic/oracle/openjdk@1.8.0_352-b08 pkg:maven/org.slf4j/slf4j-jdk14@1.7.32", map[string]string{
		"openjdk | >=8, <8.0.361": "openjdk exact", "openjdk | <8u341": "no", "jdk 8u352": "openjdk possible", "slf4j-jdk14 <2": "slf4j-jdk14 exact",
	})
	expect(t, `pkg:golang/example.test/team/app@v0.0.0-20250101000000-abcdefabcdef%2Bdirty pkg:golang/golang.org/x/net@v0.16.0 pkg:golang/stdlib@1.21.0
		pkg:golang/github.com/Team/JWT/v5@v5.2.0 pkg:maven/app/unversioned#guess`, map[string]string{
		"example.test/team/app | >=1.2, <1.3": "example.test/team/app possible", "pkg:golang/example.test/team/app@v1.2.3": "example.test/team/app possible",
		"unversioned <2": "unversioned possible", "pkg:maven/app/unversioned@1.0": "unversioned possible",
		"golang.org/x/net v0.16.0": "golang.org/x/net exact", "golang.org/x/net/http2 <0.17.0": "golang.org/x/net possible", "golang.org/x/net <0.16": "no",
		"pkg:golang/golang.org/x/net#http2": "golang.org/x/net exact", "pkg:golang/other.test/net": "no", "pkg:golang/net": "golang.org/x/net possible",
		"net/http <1.21.3": "stdlib possible", "go <1.21.3": "stdlib possible", "stdlib go1.21.0": "stdlib exact",
		"https://github.com/team/jwt": "github.com/team/jwt/v5 exact", "github.com/Team/JWT/v5@v5.2.0": "github.com/team/jwt/v5 exact",
	})
}

func TestEachEcosystemHasItsOwnRuleForNames(t *testing.T) {
	expect(t, "pkg:npm/%40types/x@4.14.0 pkg:npm/x@4.17.21 pkg:npm/x.merge@4.6.0", map[string]string{
		"x | <4.17.21": "no", "pkg:npm/x@4.14.0": "no", "pkg:npm/x-merge": "no", "x": "x exact",
		"@types/x@4.14.0": "@types/x exact", "pkg:npm/@types/x@4.14.0": "@types/x exact", "pkg:npm/%40other/x": "no", "@types/*": "@types/x exact",
	})
	// Each is asked for in upper case, and with other punctuation.
	for kind, punctuationCounts := range map[string]bool{
		"pypi": false, "conda": false, "cargo": false, "generic": false,
		"npm": true, "gem": true, "nuget": true, "hex": true, "pub": true, "cran": true, "luarocks": true, "opam": true, "otp": true, "hackage": true, "pear/ns": true,
		"cocoapods": true, "swiplpack": true, "terraform": true, "conan": true, "bitnami": true, "nix": true, "brew": true, "ebuild/ns": true, "cpan/ns": true,
		"deb/ns": true, "rpm/ns": true, "apk/ns": true, "alpm/ns": true, "maven/ns": true, "golang/ns.test": true, "composer/ns": true, "swift/ns.test": true,
	} {
		packages := listed("pkg:" + kind + "/one-two@1.0")
		if got := answer(packages, "pkg:"+kind+"/ONE-TWO@1.0", ""); !strings.HasSuffix(got, "one-two exact") {
			t.Errorf("%s in upper case: %s", kind, got)
		}
		if got := answer(packages, "pkg:"+kind+"/one_two", ""); strings.HasSuffix(got, "exact") == punctuationCounts {
			t.Errorf("%s with other punctuation: %s", kind, got)
		}
	}
	expect(t, "pkg:cpan/ETHER/Try-Tiny@0.31 pkg:composer/symfony/console@v5.4.0 pkg:pypi/ruamel.yaml@0.18", map[string]string{
		"Try::Tiny <0.32": "Try-Tiny exact", "symfony/console:5.4.0": "symfony/console exact", "console": "symfony/console exact", "pkg:composer/other/console": "no",
		"Ruamel_YAML": "ruamel.yaml exact",
	})
}

func TestASimilarNameIsNotANo(t *testing.T) {
	expect(t, `pkg:maven/org.apache.logging.log4j/log4j-core@2.14.1 pkg:maven/spring3-beans/spring3-beans@4.3.30.RELEASE#guess
		pkg:deb/debian/libspring-beans-java@4.3.30-2?upstream=libspring-java pkg:deb/debian/libwebp7@1.2.4-0.2 pkg:pypi/requests@2.25.1 pkg:npm/logistics@1.0.0`, map[string]string{
		"log4j": "log4j-core similar", "log4j2 <2.15": "log4j-core similar", "apache-log4j": "log4j-core similar", "log4j <2": "no", "logi": "no", "log4j*": "log4j-core exact",
		"spring-beans | <5.2.20": "spring3-beans similar, libspring-beans-java similar", "spring-beans | >=5": "no",
		"pkg:maven/org.springframework/spring-beans | <5.2.20": "spring3-beans similar, libspring-beans-java similar",
		"webp": "libwebp7 similar", "python3-requests": "requests similar",
	})
	// The name itself runs, in a version that is not affected.
	expect(t, `pkg:maven/log4j/log4j@1.2.17 pkg:maven/org.apache.logging.log4j/log4j-core@2.14.1 pkg:deb/debian/bash@5.2-2 pkg:deb/debian/bash-completion@1:2.11-6
		pkg:maven/com.google.guava/guava@32.0 pkg:maven/com.fasterxml/jackson-datatype-guava@2.13`, map[string]string{
		"log4j | >=2.0, <2.15": "log4j-core similar", "bash <4.4": "no", "guava <30": "no",
	})
}

func TestANamesakeElsewhereHidesNoSimilarName(t *testing.T) {
	expect(t, `pkg:deb/debian/liblzma5@5.6.0-0.2?upstream=xz-utils pkg:apk/alpine/xz-libs@5.4.5-r0?upstream=xz#apart pkg:golang/github.com/ulikunitz/xz@v0.5.17
		pkg:maven/org.apache.logging.log4j/log4j-core@2.14.1 pkg:npm/log4j@1.0.0 pkg:npm/lodash.merge@4.6.0 pkg:npm/lodash@4.17.21#apart`, map[string]string{
		"xz 5.6.0": "liblzma5 similar", "pkg:generic/xz@5.6.0": "liblzma5 similar", "log4j >=2.0, <2.17.1": "log4j-core similar", "lodash <4.17.21": "lodash.merge similar",
	})
}

func TestNamesAsAdvisoriesAndWebPagesWriteThem(t *testing.T) {
	const lodash, net = "lodash exact", "golang.org/x/net possible"
	expect(t, `pkg:npm/lodash@4.17.20 pkg:npm/%40babel/core@7.0.0 pkg:maven/org.apache.logging.log4j/log4j-core@2.14.1 pkg:maven/org.bouncycastle/bcprov@1.70
		pkg:maven/org.springframework/spring-web@5.3.0 pkg:rpm/rh/openssl-libs@1:3.0.7-24.el9 pkg:rpm/rh/basesystem@11-13.el9 pkg:apk/a/ca-bundle@20220614-r0
		pkg:deb/debian/postgresql-15@15.3-1 pkg:golang/golang.org/x/net@v0.16.0 pkg:golang/stdlib@1.21.0 pkg:golang/google.golang.org/grpc@v1.50.0
		pkg:golang/a.test/team/diff@v1.0.1-0.20181226105442-5d4384ee4fb2`, map[string]string{
		"openssl-libs-1:3.0.7-24.el9": "openssl-libs upstream", "openssl-libs-1:3.0.7-24.el9.aarch64": "openssl-libs upstream", "openssl-libs 3.0.7-24.el9.x86_64": "openssl-libs upstream",
		"basesystem-11-13.el9.noarch": "basesystem exact", "ca-bundle-20220614-r0": "ca-bundle exact", "basesystem-12-1.el9": "no",
		"npm:lodash@4.17.20": lodash, "npm/lodash": lodash, "node_modules/lodash": lodash, "npm:@babel/core@7.0.0": "@babel/core exact", "lodash.4.17.20": lodash,
		"maven:org.apache.logging.log4j:log4j-core": "log4j-core exact", "lodash/stable": "lodash similar", "pypi:lodash": "no",
		"https://www.npmjs.com/package/lodash/v/4.17.20": "lodash possible", "https://www.npmjs.com/package/@babel/core": "@babel/core possible",
		"https://pkg.go.dev/golang.org/x/net": "golang.org/x/net exact", "a.test/team/diff.git": "a.test/team/diff exact", "https://a.test/blog": "error: is a web address",
		"org.apache.logging.log4j": "log4j-core similar", "pkg:maven/org.apache.logging.log4j": "log4j-core similar", "bouncycastle": "bcprov similar",
		"spring-framework": "spring-web similar", "grpc-go": "google.golang.org/grpc similar", "postgres <15.4": "postgresql-15 possible", "4.17.20": "error: is only a version",
		"x/net/http2": net, "go1.21.0": "stdlib possible", "os <1.21.3": "stdlib possible", "cmd/go": "stdlib possible", "syscall": "stdlib similar",
		"net <1.21.3": net + ", stdlib possible", "a.test/team/diff@5d4384ee4fb2": "a.test/team/diff exact",
	})
}

func TestAQueryAsPeoplePasteIt(t *testing.T) {
	const lodash, both = "lodash exact", "lodash exact, minimist exact"
	expect(t, `pkg:npm/lodash@4.17.20 pkg:npm/minimist@1.2.5 pkg:pypi/requests@2.25.1 pkg:maven/org.test/log4j-core@2.14.1 pkg:deb/debian/libssl3@3.0.11-1
		pkg:rpm/rocky/bash@5.1.8-6.el9 pkg:deb/debian/old@1.0-1.1`, map[string]string{
		"lodash <4.17.21": lodash, "lodash<4.17.21": lodash, "lodash 4.17.20": lodash, "lodash v4.17.20": lodash, "lodash@4.17.20": lodash, "lodash@<4.17.21": lodash,
		"lodash >= 4.0.0, < 4.17.21": lodash, "lodash (4.17.20)": lodash, "lodash (< 4.17.21)": lodash, `"lodash": "4.17.20",`: lodash, "`lodash`": lodash, "lodash:4.17.20": lodash,
		"“lodash” ≤ 4.17.20.": lodash, "\ufefflo\u200bdash\u00a04.17.20\r\n": lodash, "lodash [4.0,4.17.21)": lodash, "lodash 4.x": lodash, "lodash-4.17.20.tgz": lodash,
		"lodash@4.17.21": "no", "lodash <4.17.20": "no", "lodash-4.17.21": "no", "lodash,minimist": both, "lodash <5, minimist@1.2.5": both, "lodash\nminimist": both,
		"pkg:npm/lodash pkg:npm/minimist": both, "lodash minimist": "lodash possible, minimist possible", "lodash, minimist | <2": "minimist exact",
		"requests==2.25.1": "requests exact", "requests[socks]>=2.0,<2.31": "requests exact", "requests-2.25.1-py3-none-any.whl": "requests exact", "requests==2.31": "no",
		"org.test:log4j-core:2.14.1": "log4j-core exact", "org.test:log4j-core:jar:2.14.1:compile": "log4j-core exact", "org.test:log4j-core:2.17.1": "no",
		"/opt/lib/log4j-core-2.14.1.jar": "log4j-core exact", "log4j-core.jar": "log4j-core exact", "libssl3:amd64": "libssl3 exact", "libssl3_3.0.11-1_amd64.deb": "libssl3 exact",
		"bash-5.1.8-6.el9.x86_64": "bash exact", "lodash:latest": "lodash possible", "old 1.0-1.1": "old exact",

		"CVE-2021-23337": "error: as in 'lodash <4.17.21'", "ghsa-35jh-r3h4-6jhm": "error: is an advisory", "https://nvd.test/vuln/detail/cve-2021-44228": "error: is an advisory",
		"RHSA-2024:1234": "error: is an advisory", "GO-2023-2102": "error: is an advisory", "Log4Shell": "error: is an advisory", "cpe:2.3:a:lodash:lodash:*": "error: is a CPE",
		"lodash | <0.2.4, >=1.0.0": "error: '<0.2.4 || >=1.0.0'", "lodash | 2.0-2.19.0": "error: '>=2.0, <=2.19.0'", "lodash 2.0-2.19.0": "error: looks like a range",
		"lodash before 4.17.21": "error: give one name and its versions", "lodash, minimist ^1.2": "error: cannot be read", "lodash@latest": "error: cannot be read",
		"Spring Framework": "error: no package is named", "lo(dash|w)": "error: cannot name a package", "lodash@4.17.20 | <4": "error: no version is both",
		" ": "error: give a package", ",": "error: cannot name", strings.Repeat("a", 3000): "error: over the limit",
	})
}

func TestAPackageCanBeNamedAnything(t *testing.T) {
	for _, name := range []string{`=c(<script>`, "Microsoft .NET Runtime 8.0", "Tools, and more to come", "it's", `'; DROP TABLE packages; --[a]?%`, "日本語"} {
		if got := answer([]sbom.Package{{Name: name, Version: "1"}}, name, "<2"); got != name+" exact" {
			t.Errorf("%s: %s", name, got)
		} else if got := answer([]sbom.Package{{Name: name, Version: "3"}}, name, "<2"); got != "no" {
			t.Errorf("%s in another version: %s", name, got)
		}
	}
}

func TestLicenses(t *testing.T) {
	all := []string{
		"GPL-2.0-only", "AGPL-3.0-or-later", "LGPL-2.1-only", "MIT OR GPL-3.0-or-later", "GPLv3+", "GNU Affero General Public License v3",
		"Apache License, Version 2.0", "Expat", "GPL-2.0-only WITH Classpath-exception-2.0",
	}
	for asked, want := range map[string]string{
		"GPL* & AGPL*": "0 1 3 4 5? 8", "GPL*,AGPL*": "0 1 3 4 5? 8", "AGPL": "1 5?", "gpl": "0 3 4? 8", "GPL-3.0": "3 4?", "GPLv2": "0? 8?", "GPL 3 or later": "3? 4?",
		"LGPL-2": "2?", "MIT": "3 7?", "Apache-2.0": "6?", "Apache License, Version 2.0": "6?", "MIT OR LGPL": "2 3 7?", "Classpath*": "8", "BSD": "",
	} {
		q := testenv.Must(Parse("", "", strings.Split(asked, " & ")))(t)
		var got []string
		for i, license := range all {
			if kind := q.Match(sbom.Package{Licenses: []string{license}}); kind != None && slices.Contains(q.Licenses(all), license) {
				got = append(got, fmt.Sprint(i, map[Kind]string{Possible: "?"}[kind]))
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", asked, got, want)
		}
	}
	for _, text := range []string{"MIT AND ISC", ","} {
		if _, err := Parse("", "", []string{text}); err == nil {
			t.Errorf("%q was read", text)
		}
	}
}

func TestAnUnreadableFileMattersOnlyIfItIsNamedLikeThePackage(t *testing.T) {
	q := testenv.Must(Parse("log4j, lodash <5, @babel/core, libwebp-base, org.yaml:snakeyaml", "", nil))(t)
	for file, want := range map[string]bool{
		"/node_modules/@babel/core/package.json": true, "/conda-meta/libwebp-base-1.3.1-h0_0.json": true, "/org.yaml.snakeyaml-1.33.jar": true,
		"/lib/log4j-core-2.14.1.jar": true, "/node_modules/lodash/package.json": true, "/log4j/broken.jar": false, "/app/package.json": false,
	} {
		if q.ResemblesFile(file) != want {
			t.Errorf("%s: want %t", file, want)
		}
	}
}
