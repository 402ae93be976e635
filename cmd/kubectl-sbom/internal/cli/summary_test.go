package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func scanOf(target kusari.Target, images ...catalogapi.Image) scanState {
	return scanState{object: &kusari.NamespaceScan{Spec: kusari.NamespaceScanSpec{Target: target}}, images: images}
}

func TestTheSummaryCountsAnImageOfTwoScansOnce(t *testing.T) {
	first := scanOf(kusari.Target{},
		catalogapi.Image{Digest: "a", Reason: "UploadFailed"}, catalogapi.Image{Digest: "b", Reason: "NotFound"})
	second := scanOf(kusari.Target{},
		catalogapi.Image{Digest: "a", SBOM: &stocktake.SBOM{}}, catalogapi.Image{Digest: "c"})
	second.object.Status.UnlistedImages = 1

	const want = "Images with an SBOM: 1 of 4 (25%). Failed: 1. Waiting: 2."
	if got := coverageLine([]scanState{first, second}); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheSummaryNamesTheNamespacesThatScansLeaveOut(t *testing.T) {
	namespaces := make([]corev1.Namespace, 2)
	namespaces[0].Name, namespaces[1].Name = "prod", "dev"
	everything := scanOf(kusari.Target{AllNamespaces: true})
	blocked := everything
	blocked.Blocked = true
	prod := scanOf(kusari.Target{Namespaces: []string{"prod"}})

	tests := []struct {
		name  string
		scans []scanState
		want  string
	}{
		{name: "no scan", want: "No working scan covers these namespaces: dev, prod."},
		{name: "a scan of everything", scans: []scanState{everything}, want: "Every namespace is covered."},
		{name: "a blocked scan", scans: []scanState{blocked, prod}, want: "No working scan covers these namespaces: dev."},
		{
			name:  "a label selector",
			scans: []scanState{prod, scanOf(kusari.Target{AllNamespaces: true, LabelSelector: "tier=web"})},
			want:  "Scans cover only some images in: dev.",
		},
	}
	for _, tc := range tests {
		if diff := cmp.Diff([]string{tc.want}, namespaceLines(tc.scans, namespaces, false)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tc.name, diff)
		}
	}
}

func TestOnlyWideOutputListsEveryNamespace(t *testing.T) {
	var names []string
	for i := range maxListedNamespaces + 2 {
		names = append(names, fmt.Sprint("team-", i))
	}
	if got := joinNamespaces(names, false); !strings.HasSuffix(got, "team-19 and 2 more, which -o wide lists") {
		t.Errorf("got %q", got)
	}
	if got := joinNamespaces(names, true); !strings.HasSuffix(got, "team-21") {
		t.Errorf("with -o wide, got %q", got)
	}
}
