package match

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func TestLicenseSearchFindsEveryNotationOfTheLicense(t *testing.T) {
	const (
		gpl2          = "GPL-2.0-only"
		agpl3         = "AGPL-3.0-or-later"
		lgpl21        = "LGPL-2.1-only"
		mitOrGPL3     = "MIT OR GPL-3.0-or-later"
		gpl3Short     = "GPLv3+"
		agpl3Long     = "GNU Affero General Public License v3"
		apacheLong    = "Apache License, Version 2.0"
		expat         = "Expat"
		gpl2Classpath = "GPL-2.0-only WITH Classpath-exception-2.0"
	)
	all := []string{gpl2, agpl3, lgpl21, mitOrGPL3, gpl3Short, agpl3Long, apacheLong, expat, gpl2Classpath}
	tests := []struct {
		searched     []string
		wantExact    []string
		wantPossible []string
	}{
		{
			searched:     []string{"GPL*", "AGPL*"},
			wantExact:    []string{gpl2, agpl3, mitOrGPL3, gpl3Short, gpl2Classpath},
			wantPossible: []string{agpl3Long},
		},
		{
			searched:     []string{"GPL*,AGPL*"},
			wantExact:    []string{gpl2, agpl3, mitOrGPL3, gpl3Short, gpl2Classpath},
			wantPossible: []string{agpl3Long},
		},
		{
			searched:     []string{"gpl"},
			wantExact:    []string{gpl2, mitOrGPL3, gpl2Classpath},
			wantPossible: []string{gpl3Short},
		},
		{searched: []string{"AGPL"}, wantExact: []string{agpl3}, wantPossible: []string{agpl3Long}},
		{searched: []string{"GPL-3.0"}, wantExact: []string{mitOrGPL3}, wantPossible: []string{gpl3Short}},
		{searched: []string{"GPLv2"}, wantPossible: []string{gpl2, gpl2Classpath}},
		{searched: []string{"GPL 3 or later"}, wantPossible: []string{mitOrGPL3, gpl3Short}},
		{searched: []string{"LGPL-2"}, wantPossible: []string{lgpl21}},
		{searched: []string{"MIT"}, wantExact: []string{mitOrGPL3}, wantPossible: []string{expat}},
		{searched: []string{"Apache-2.0"}, wantPossible: []string{apacheLong}},
		{searched: []string{"Apache License, Version 2.0"}, wantPossible: []string{apacheLong}},
		{searched: []string{"MIT OR LGPL"}, wantExact: []string{lgpl21, mitOrGPL3}, wantPossible: []string{expat}},
		{searched: []string{"Classpath*"}, wantExact: []string{gpl2Classpath}},
		{searched: []string{"BSD"}},
	}
	for _, tt := range tests {
		q := testenv.Must(Parse("", "", tt.searched))(t)
		got := map[Kind][]string{}
		for _, license := range q.Licenses(all) {
			kind := q.Match(sbom.Package{Licenses: []string{license}})
			got[kind] = append(got[kind], license)
		}

		if diff := cmp.Diff(tt.wantExact, got[Exact]); diff != "" {
			t.Errorf("exact matches of %q (-want +got):\n%s", tt.searched, diff)
		}
		if diff := cmp.Diff(tt.wantPossible, got[Possible]); diff != "" {
			t.Errorf("possible matches of %q (-want +got):\n%s", tt.searched, diff)
		}
	}
}

func TestLicenseSearchRejectsAnExpressionOrAnEmptyList(t *testing.T) {
	for _, text := range []string{"MIT AND ISC", ","} {
		if _, err := Parse("", "", []string{text}); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
