package query_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

const sharedAppID = "stocktake/scan-app-1"

// withSecrets puts the word "secret" in everything that a member of prod must not see.
func withSecrets(scan *querytest.Scan) {
	alsoUsedInSecret := func(imageScan *stocktake.ImageScan) {
		spec := &imageScan.Spec
		spec.Workloads = workloads{querytest.Running("prod", "shop"), querytest.Running("secret", "secret")}
		spec.Workloads[0].Refs = spec.Refs
		spec.Refs = []string{"a.test/secret:1", spec.Refs[0], "reg.test/app:secret"}
		spec.WorkloadCount = 2
		spec.PulledIn = []string{"prod", "secret"}
		imageScan.Status.Message = "the pull secret was refused"
		if stored := imageScan.Status.SBOM; stored != nil {
			stored.Location = "pvc://secret/file"
			stored.Refs = spec.Refs
			stored.PulledWith = []string{"secret"}
			stored.RefCollisions = []string{"secret"}
		}
	}
	scan.Images = images{
		{Ref: app.Ref, Packages: app.Packages, Edit: alsoUsedInSecret},
		{Ref: "reg.test/failed:1", NoSBOM: true, Failure: stocktake.ReasonNotFound, Edit: alsoUsedInSecret},
		{Ref: "reg.test/tag:1", ByTag: true, Edit: alsoUsedInSecret},
		{
			Ref:       "reg.test/secret:1",
			Packages:  querytest.Packages("absent-secret@1", "lodash@1-secret"),
			Workloads: workloads{querytest.Running("secret", "secret")},
			Overflow:  workloads{querytest.Running("secret", "secret2")},
			Failure:   stocktake.ReasonUploadFailed,
		},
	}
	scan.Idle = []stocktake.WorkloadImage{{Workload: querytest.Stopped("secret", "job"), Image: app.Ref}}
	scan.Edit = func(scan *kusari.NamespaceScan) {
		scan.Status.Conditions[0].Message = "secret"
		scan.Status.Images = &kusari.ImageCounts{Total: 4, Scanned: 2, Failed: 2}
		scan.Status.Warnings = []kusari.Warning{
			{Reason: kusari.WarningKindNotReadable, Message: "secret"},
			{Reason: kusari.WarningJobsBlocked, Message: "secret"},
		}
	}
}

// everythingIn returns all that a view shows, as text.
func everythingIn(t *testing.T, view *query.View) string {
	results := []any{view.Overview(), view.Images()}
	for _, request := range []catalogapi.Query{findLodash, findAbsent, findAbsentIn("prod"), {Licenses: []string{"MIT"}}} {
		results = append(results, testenv.Must(view.Find(t.Context(), request))(t))
	}
	for _, image := range view.Images() {
		results = append(results, testenv.Must(view.ImageDetail(t.Context(), image.ID))(t))
		if _, err := view.Diff(t.Context(), sharedAppID, image.ID); err != nil {
			results = append(results, err.Error())
		}
	}
	return string(testenv.Must(json.Marshal(results))(t))
}

func TestASharedScanRevealsNothingAboutOtherNamespaces(t *testing.T) {
	c := sharedCluster(withSecrets, querytest.Scan{Namespace: "secret", NoLease: true})
	if !strings.Contains(everythingIn(t, c.View(t, querytest.Caller{})), "absent-secret") {
		t.Fatal("an administrator does not see the secrets either")
	}

	view := c.View(t, podLister("prod"))
	if text := everythingIn(t, view); strings.Contains(text, "secret") {
		t.Errorf("the view reveals a secret: %s", text)
	}
	for _, name := range []string{"a.test/secret:1", "app:secret", "stocktake/scan-secret-1"} {
		_, err := view.Image(name)
		assertEqual(t, query.NotFound, kindOf(t, err))
	}

	image := testenv.Must(view.Image(sharedAppID))(t)
	assertEqual(t, []string{app.Ref}, image.Refs)
	assertEqual(t, 1, image.WorkloadCount)
	summaries := view.Overview().Scans
	assertEqual(t, 1, len(summaries))
	assertEqual(t, catalogapi.Coverage{Images: 3, Covered: 2}, summaries[0].Coverage)
	assertEqual(t, kusari.ImageCounts{Total: 3, Scanned: 2, Failed: 1}, summaries[0].Run)
}

// storedText stands in for an output. It writes one byte at a time, so that every text spans several writes.
type storedText struct {
	query.Ingester
	text string
	err  error
}

func (s storedText) Download(_ context.Context, _ *stocktake.ImageScan, w io.Writer) error {
	_, err := io.Copy(w, iotest.OneByteReader(strings.NewReader(s.text)))
	return errors.Join(err, s.err)
}

func TestASharedSBOMIsRefusedIfItNamesAHiddenRef(t *testing.T) {
	for _, tc := range []struct {
		stored storedText
		want   query.ErrorKind
	}{
		{stored: storedText{text: `{"name":"reg.test/app","input":"reg.test/app:1"}`}},
		{stored: storedText{text: `{"name":"a.test/secret"}`}, want: query.Forbidden},
		{stored: storedText{text: `{"input":"app:secret"}`}, want: query.Forbidden},
		{stored: storedText{err: errors.New("pvc://secret/file is gone")}, want: query.OutputFailed},
	} {
		catalog := sharedCluster(withSecrets).Catalog(t)
		tc.stored.Ingester = catalog.Ingester
		catalog.Ingester = tc.stored
		view := testenv.Must(catalog.View(t.Context(), podLister("prod")))(t)

		err := view.Download(t.Context(), testenv.Must(view.Image(sharedAppID))(t), io.Discard)
		assertEqual(t, tc.want, kindOf(t, err))
		if err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("the error reveals a secret: %v", err)
		}
	}
}

func TestASharedSBOMIsRefusedIfItNamesTheImageThatItWasTakenFrom(t *testing.T) {
	catalog := sharedCluster(func(scan *querytest.Scan) {
		for i := range scan.Images {
			scan.Images[i].Edit = func(s *stocktake.ImageScan) { s.Status.SBOM.Checksum = querytest.Digest("reused") }
		}
	}).Catalog(t)
	catalog.Ingester = storedText{Ingester: catalog.Ingester, text: `{"name":"reg.test/db"}`}
	view := testenv.Must(catalog.View(t.Context(), podLister("prod")))(t)

	err := view.Download(t.Context(), testenv.Must(view.Image(sharedAppID))(t), io.Discard)
	assertEqual(t, query.Forbidden, kindOf(t, err))
}
