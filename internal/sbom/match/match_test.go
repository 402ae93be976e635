package match

import (
	"slices"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func TestPackageURLMatchesByTypeAndName(t *testing.T) {
	const log4j = "pkg:maven/org.apache.logging.log4j/log4j-core"
	packages := []installedPackage{
		{purl: log4j + "@2.14.1"},
		{purl: "pkg:maven/ldap-core/ldap-core@3.1.4", groupIsGuessed: true},
		{purl: "pkg:deb/ubuntu/curl@7.81.0-1?arch=amd64"},
		{purl: "pkg:generic/nginx@1.25.3"},
		{purl: "pkg:conda/numpy@1.26.0"},
	}
	runSearches(t, packages, []searchCase{
		{query: log4j + "@2.14.1?type=jar", want: exact("log4j-core")},
		{query: log4j + "@2.14.1?classifier=sources#a/b", want: exact("log4j-core")},
		{query: "PKG:Maven/log4j-core@2.14.1.0", want: exact("log4j-core")},
		{query: log4j + "@2.17.1?type=jar", want: notFound},
		{query: log4j + " <2.15", want: exact("log4j-core")},
		{query: log4j + "@<2.14", want: notFound},
		{query: log4j + "@2.x", want: exact("log4j-core")},
		{query: "pkg:maven/org.apache.logging.log4j:log4j-core", want: exact("log4j-core")},
		{
			query: "pkg:maven/org.apache.logging.log4j/*",
			want:  slices.Concat(exact("log4j-core"), possible("ldap-core")),
		},
		{query: "pkg:maven/com.other/log4j-core", want: notFound},
		{query: "pkg:npm/log4j-core", want: notFound},
		{query: "pkg:maven/org.apache.logging.log4j/log4j@2.14.1", want: similar("log4j-core")},
		{query: "org.example.ldap:ldap-core", want: possible("ldap-core")},
		{query: "pkg:maven/org.example.ldap/ldap-core@3.1.4", want: possible("ldap-core")},
		{query: "org.example.ldap/ldap-core", want: possible("ldap-core")},
		{query: "pkg:deb/debian/curl?arch=arm64", want: possible("curl")},
		{query: "pkg:deb/curl", want: exact("curl")},
		{query: "pkg:rpm/redhat/curl", want: notFound},
		{query: "pkg:generic/curl@7.81.0", want: possible("curl")},
		{query: "pkg:deb/debian/nginx", want: possible("nginx")},
		{query: "pkg:pypi/numpy@1.26", want: possible("numpy")},
		{query: "pkg:swift/nothing", want: notFound},
		{query: "pkg:jar/log4j-core", wantErr: "no package has the type"},
		{query: "pkg:", wantErr: "is not a package URL"},
		{query: log4j + "@2.14.1", version: "<2", wantErr: "no version is both"},
	})
}

func TestDistributionPackageMatchesBySourceNameAndUpstreamVersion(t *testing.T) {
	packages := []installedPackage{
		{purl: "pkg:deb/debian/libssl3@3.0.11-1~deb12u2?upstream=openssl"},
		{purl: "pkg:deb/debian/xz-utils@5.6.0-0.2"},
		{purl: "pkg:deb/debian/zlib1g@1:1.2.13.dfsg-1?upstream=zlib"},
		{purl: "pkg:deb/debian/libdevmapper1@2:1.02.185-2?upstream=lvm2%402.03.16-2"},
		{purl: "pkg:rpm/rocky/glibc-common@2.34-60.el9?upstream=glibc-2.34-60.el9.src.rpm"},
		{purl: "pkg:apk/alpine/ssl_client@1.36.1-r2?upstream=busybox"},
		{purl: "pkg:deb/debian/openjdk-17-jre@17.0.9%2B9-1?upstream=openjdk-17"},
		{purl: "pkg:deb/debian/libpython3.11@3.11.2-6?upstream=python3.11"},
	}
	runSearches(t, packages, []searchCase{
		{query: "openssl", want: bySource("libssl3")},
		{query: "openssl*", want: bySource("libssl3")},
		{query: "pkg:deb/debian/openssl", want: bySource("libssl3")},
		{query: "pkg:deb/debian/openssl?arch=source", want: bySource("libssl3")},
		{query: "openssl", version: "<3.0.7", want: notFound},
		{query: "openssl 3.0.11", want: bySource("libssl3")},
		{query: "libssl", want: possible("libssl3")},
		{query: "xz-utils", version: "5.6.0", want: byUpstream("xz-utils")},
		{query: "pkg:deb/debian/xz-utils@5.6.0", want: byUpstream("xz-utils")},
		{query: "xz", version: "5.6.0 || 5.6.1", want: similar("xz-utils")},
		{query: "xz", version: "5.4", want: notFound},
		{query: "zlib1g", version: "<=1.2.13", want: byUpstream("zlib1g")},
		{query: "zlib", version: "<=1.2.13", want: bySource("zlib1g")},
		{query: "zlib1g", version: "<1.2.13", want: notFound},
		{query: "lvm2", version: "2.03.16", want: bySource("libdevmapper1")},
		{query: "lvm2", version: "<2", want: notFound},
		{query: "glibc <2.35", want: bySource("glibc-common")},
		{query: "busybox@1.36.1", want: bySource("ssl_client")},
		{query: "openjdk", version: "<=17.0.9", want: possible("openjdk-17-jre")},
		{query: "java 17", want: possible("openjdk-17-jre")},
		{query: "openjdk", version: "<8u341", want: notFound},
		{query: "python <3.11.4", want: possible("libpython3.11")},
	})
}

func TestOnlyJavaRuntimesUseJavaVersionRules(t *testing.T) {
	packages := []installedPackage{
		{purl: "pkg:generic/oracle/openjdk@1.8.0_352-b08"},
		{purl: "pkg:maven/org.slf4j/slf4j-jdk14@1.7.32"},
	}
	runSearches(t, packages, []searchCase{
		{query: "openjdk", version: ">=8, <8.0.361", want: exact("openjdk")},
		{query: "openjdk", version: "<8u341", want: notFound},
		{query: "jdk 8u352", want: possible("openjdk")},
		{query: "slf4j-jdk14 <2", want: exact("slf4j-jdk14")},
	})
}

func TestGoModuleMatchesByImportPathAndWithUnknownVersion(t *testing.T) {
	packages := []installedPackage{
		{purl: "pkg:golang/example.test/team/app@v0.0.0-20250101000000-abcdefabcdef%2Bdirty"},
		{purl: "pkg:golang/golang.org/x/net@v0.16.0"},
		{purl: "pkg:golang/stdlib@1.21.0"},
		{purl: "pkg:golang/github.com/Team/JWT/v5@v5.2.0"},
		{purl: "pkg:maven/app/unversioned", groupIsGuessed: true},
	}
	runSearches(t, packages, []searchCase{
		{query: "example.test/team/app", version: ">=1.2, <1.3", want: possible("example.test/team/app")},
		{query: "pkg:golang/example.test/team/app@v1.2.3", want: possible("example.test/team/app")},
		{query: "unversioned <2", want: possible("unversioned")},
		{query: "pkg:maven/app/unversioned@1.0", want: possible("unversioned")},
		{query: "golang.org/x/net v0.16.0", want: exact("golang.org/x/net")},
		{query: "golang.org/x/net/http2 <0.17.0", want: possible("golang.org/x/net")},
		{query: "golang.org/x/net <0.16", want: notFound},
		{query: "pkg:golang/golang.org/x/net#http2", want: exact("golang.org/x/net")},
		{query: "pkg:golang/other.test/net", want: notFound},
		{query: "pkg:golang/net", want: possible("golang.org/x/net", "stdlib")},
		{query: "net/http <1.21.3", want: possible("stdlib")},
		{query: "go <1.21.3", want: possible("stdlib")},
		{query: "stdlib go1.21.0", want: exact("stdlib")},
		{query: "https://github.com/team/jwt", want: exact("github.com/team/jwt/v5")},
		{query: "github.com/Team/JWT/v5@v5.2.0", want: exact("github.com/team/jwt/v5")},
	})
}

func TestNPMScopeIsPartOfTheName(t *testing.T) {
	packages := []installedPackage{
		{purl: "pkg:npm/%40types/x@4.14.0"},
		{purl: "pkg:npm/x@4.17.21"},
		{purl: "pkg:npm/x.merge@4.6.0"},
	}
	runSearches(t, packages, []searchCase{
		{query: "x", version: "<4.17.21", want: notFound},
		{query: "pkg:npm/x@4.14.0", want: notFound},
		{query: "pkg:npm/x-merge", want: notFound},
		{query: "x", want: exact("x")},
		{query: "@types/x@4.14.0", want: exact("@types/x")},
		{query: "pkg:npm/@types/x@4.14.0", want: exact("@types/x")},
		{query: "pkg:npm/%40other/x", want: notFound},
		{query: "@types/*", want: exact("@types/x")},
	})
}

func TestCaseNeverMattersAndSeparatorsDependOnTheEcosystem(t *testing.T) {
	tests := []struct {
		// purlPrefixes holds types, with a namespace where the type requires one.
		purlPrefixes      []string
		ignoresSeparators bool
	}{
		{
			purlPrefixes:      []string{"pypi", "conda", "cargo", "generic"},
			ignoresSeparators: true,
		},
		{
			purlPrefixes: []string{
				"npm", "gem", "nuget", "hex", "pub", "cran", "luarocks", "opam", "otp", "hackage", "pear/ns",
				"cocoapods", "swiplpack", "terraform", "conan", "bitnami", "nix", "brew", "ebuild/ns", "cpan/ns",
				"deb/ns", "rpm/ns", "apk/ns", "alpm/ns", "maven/ns", "golang/ns.test", "composer/ns", "swift/ns.test",
			},
			ignoresSeparators: false,
		},
	}
	for _, tt := range tests {
		for _, prefix := range tt.purlPrefixes {
			installed := installedPackage{purl: "pkg:" + prefix + "/one-two@1.0"}.candidate()
			index := []Candidate{installed}
			searchCase{query: "pkg:" + prefix + "/ONE-TWO@1.0", want: exact(installed.Name)}.run(t, index)

			got := testenv.Must(search(index, "pkg:"+prefix+"/one_two", ""))(t)
			if isExact := slices.Equal(got, exact(installed.Name)); isExact != tt.ignoresSeparators {
				t.Errorf("%s: one_two gives %v, want an exact match: %t", prefix, got, tt.ignoresSeparators)
			}
		}
	}
}

func TestPerlPHPAndPythonNamesMatchInTheirUsualNotations(t *testing.T) {
	packages := []installedPackage{
		{purl: "pkg:cpan/ETHER/Try-Tiny@0.31"},
		{purl: "pkg:composer/symfony/console@v5.4.0"},
		{purl: "pkg:pypi/ruamel.yaml@0.18"},
	}
	runSearches(t, packages, []searchCase{
		{query: "Try::Tiny <0.32", want: exact("Try-Tiny")},
		{query: "symfony/console:5.4.0", want: exact("symfony/console")},
		{query: "console", want: exact("symfony/console")},
		{query: "pkg:composer/other/console", want: notFound},
		{query: "Ruamel_YAML", want: exact("ruamel.yaml")},
	})
}

func TestPackageWithAnUnusualNameIsFound(t *testing.T) {
	names := []string{
		`=c(<script>`,
		"Microsoft .NET Runtime 8.0",
		"Tools, and more to come",
		"it's",
		`'; DROP TABLE packages; --[a]?%`,
		"日本語",
	}
	for _, name := range names {
		inRange := []Candidate{{Package: sbom.Package{Name: name, Version: "1"}, Images: []int{0}}}
		searchCase{query: name, version: "<2", want: exact(name)}.run(t, inRange)

		outOfRange := []Candidate{{Package: sbom.Package{Name: name, Version: "3"}, Images: []int{0}}}
		searchCase{query: name, version: "<2", want: notFound}.run(t, outOfRange)
	}
}
