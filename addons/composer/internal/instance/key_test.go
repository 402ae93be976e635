package instance

import (
	"strings"
	"testing"
)

func TestAReleaseNameFitsHelmsLimit(t *testing.T) {
	longest := strings.Repeat("a", 53)
	tooLong := Key{Resource: "webapps", Namespace: "team", Name: longest + "b"}

	for _, tc := range []struct {
		key  Key
		want string
	}{
		{key: Key{Name: longest}, want: longest},
		{key: tooLong, want: longest[:36] + "-" + tooLong.id()},
	} {
		if got := tc.key.releaseName(); got != tc.want || len(got) > 53 {
			t.Errorf("got %q, want %q with at most 53 characters", got, tc.want)
		}
	}
}

func TestOnlyAnInstancesOwnerAnnotationParsesAsAKey(t *testing.T) {
	for _, tc := range []struct {
		annotation string
		wantOK     bool
	}{
		{annotation: "webapps/team/shop", wantOK: true},
		{annotation: "team/definition"},
		{annotation: "webapps//shop"},
		{annotation: ""},
	} {
		key, ok := parseKey(tc.annotation)
		if ok != tc.wantOK || (ok && key.String() != tc.annotation) {
			t.Errorf("parseKey(%q) = %+v, %t", tc.annotation, key, ok)
		}
	}
}
