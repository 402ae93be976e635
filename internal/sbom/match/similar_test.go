package match

import (
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func TestSimilarNameIsListedInsteadOfNotFound(t *testing.T) {
	packages := []installedPackage{
		{purl: "pkg:maven/org.apache.logging.log4j/log4j-core@2.14.1"},
		{purl: "pkg:maven/spring3-beans/spring3-beans@4.3.30.RELEASE", groupIsGuessed: true},
		{purl: "pkg:deb/debian/libspring-beans-java@4.3.30-2?upstream=libspring-java"},
		{purl: "pkg:deb/debian/libwebp7@1.2.4-0.2"},
		{purl: "pkg:pypi/requests@2.25.1"},
		{purl: "pkg:npm/logistics@1.0.0"},
	}
	runSearches(t, packages, []searchCase{
		{query: "log4j", want: similar("log4j-core")},
		{query: "log4j2 <2.15", want: similar("log4j-core")},
		{query: "apache-log4j", want: similar("log4j-core")},
		{query: "log4j <2", want: notFound},
		{query: "logi", want: notFound},
		{query: "log4j*", want: exact("log4j-core")},
		{query: "spring-beans", version: "<5.2.20", want: similar("spring3-beans", "libspring-beans-java")},
		{query: "spring-beans", version: ">=5", want: notFound},
		{
			query:   "pkg:maven/org.springframework/spring-beans",
			version: "<5.2.20",
			want:    similar("spring3-beans", "libspring-beans-java"),
		},
		{query: "webp", want: similar("libwebp7")},
		{query: "python3-requests", want: similar("requests")},
	})
}

func TestUnaffectedVersionOfTheSearchedNameHidesOnlyUnrelatedPackages(t *testing.T) {
	packages := []installedPackage{
		{purl: "pkg:maven/log4j/log4j@1.2.17"},
		{purl: "pkg:maven/org.apache.logging.log4j/log4j-core@2.14.1"},
		{purl: "pkg:deb/debian/bash@5.2-2"},
		{purl: "pkg:deb/debian/bash-completion@1:2.11-6"},
		{purl: "pkg:maven/com.google.guava/guava@32.0"},
		{purl: "pkg:maven/com.fasterxml/jackson-datatype-guava@2.13"},
	}
	runSearches(t, packages, []searchCase{
		{query: "log4j", version: ">=2.0, <2.15", want: similar("log4j-core")},
		{query: "bash <4.4", want: notFound},
		{query: "guava <30", want: notFound},
	})
}

func TestSearchedNameInAnotherImageOrEcosystemHidesNoSimilarPackage(t *testing.T) {
	packages := []installedPackage{
		{purl: "pkg:deb/debian/liblzma5@5.6.0-0.2?upstream=xz-utils"},
		{purl: "pkg:apk/alpine/xz-libs@5.4.5-r0?upstream=xz", image: 1},
		{purl: "pkg:golang/github.com/ulikunitz/xz@v0.5.17"},
		{purl: "pkg:maven/org.apache.logging.log4j/log4j-core@2.14.1"},
		{purl: "pkg:npm/log4j@1.0.0"},
		{purl: "pkg:npm/lodash.merge@4.6.0"},
		{purl: "pkg:npm/lodash@4.17.21", image: 1},
	}
	runSearches(t, packages, []searchCase{
		{query: "xz 5.6.0", want: similar("liblzma5")},
		{query: "pkg:generic/xz@5.6.0", want: similar("liblzma5")},
		{query: "log4j >=2.0, <2.17.1", want: similar("log4j-core")},
		{query: "lodash <4.17.21", want: similar("lodash.merge")},
	})
}

func TestFileResemblesASearchOnlyIfItIsNamedLikeThePackage(t *testing.T) {
	q := testenv.Must(Parse("log4j, lodash <5, @babel/core, libwebp-base, org.yaml:snakeyaml", "", nil))(t)
	tests := []struct {
		file string
		want bool
	}{
		{file: "/node_modules/@babel/core/package.json", want: true},
		{file: "/conda-meta/libwebp-base-1.3.1-h0_0.json", want: true},
		{file: "/org.yaml.snakeyaml-1.33.jar", want: true},
		{file: "/lib/log4j-core-2.14.1.jar", want: true},
		{file: "/node_modules/lodash/package.json", want: true},
		{file: "/log4j/broken.jar", want: false},
		{file: "/app/package.json", want: false},
	}
	for _, tt := range tests {
		if got := q.ResemblesFile(tt.file); got != tt.want {
			t.Errorf("ResemblesFile(%q) = %t, want %t", tt.file, got, tt.want)
		}
	}
}

func TestTheSameNameInASimilarGroupIsListed(t *testing.T) {
	packages := []installedPackage{
		{purl: "pkg:maven/org.apache.logging.log4j/log4j-core@2.14.1"},
		{purl: "pkg:maven/org.springframework/spring-web@5.3.0"},
	}
	log4j := similar("org.apache.logging.log4j:log4j-core")
	runSearches(t, packages, []searchCase{
		{query: "org.apache.log4j:log4j-core", version: "<2.15", want: log4j},
		{query: "pkg:maven/log4j/log4j-core", want: log4j},
		{query: "org.springframwork:spring-web", want: similar("org.springframework:spring-web")},
		{query: "org.apache.log4j:log4j-core", version: "<2.14", want: notFound},
		{query: "org.apache.felix:log4j-core", want: notFound},
	})
}
