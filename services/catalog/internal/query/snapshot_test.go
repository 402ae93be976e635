package query_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	clocktesting "k8s.io/utils/clock/testing"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

func answerOf(t *testing.T, catalog *query.Catalog, caller querytest.Caller, name string) catalogapi.Answer {
	t.Helper()
	view := testenv.Must(catalog.View(t.Context(), caller))(t)
	return testenv.Must(view.Find(t.Context(), catalogapi.Query{Package: name, InScope: true}))(t).Answer
}

// editableCluster counts the reads of the state, and lets a test change it.
type editableCluster struct {
	query.Cluster
	generation uint64
	reads      int
	edit       func(*query.State)
}

func (c *editableCluster) Generation() uint64 { return c.generation }

func (c *editableCluster) State(ctx context.Context) (*query.State, error) {
	c.reads++
	state, err := c.Cluster.State(ctx)
	if c.edit != nil {
		c.edit(state)
	}
	return state, err
}

func TestTheStateIsReadAgainOnlyAfterAChange(t *testing.T) {
	catalog := prodWith(app).Catalog(t)
	source := &editableCluster{Cluster: catalog.Cluster}
	catalog.Cluster = source
	assertEqual(t, catalogapi.No, answerOf(t, catalog, querytest.Caller{}, "absent"))
	assertEqual(t, catalogapi.Yes, answerOf(t, catalog, tenant, "lodash"))
	assertEqual(t, 1, source.reads)

	source.edit = func(state *query.State) { state.Scans[0].Status.UnlistedImages = 1 }
	source.generation++
	assertEqual(t, catalogapi.NotCertain, answerOf(t, catalog, querytest.Caller{}, "absent"))
}

func TestAHeartbeatExpiresWithoutAChange(t *testing.T) {
	catalog := prodWith(app).Catalog(t)
	assertEqual(t, catalogapi.No, answerOf(t, catalog, querytest.Caller{}, "absent"))

	catalog.Clock = clocktesting.NewFakePassiveClock(querytest.Now.Add(expired))
	assertEqual(t, catalogapi.NotCertain, answerOf(t, catalog, querytest.Caller{}, "absent"))
}

func TestAnSBOMIsSearchedAsSoonAsItIsIndexed(t *testing.T) {
	catalog := prodWith(querytest.Image{Ref: "reg.test/app:1", NotIndexed: true}).Catalog(t)
	assertEqual(t, catalogapi.NotCertain, answerOf(t, catalog, querytest.Caller{}, "lodash"))

	document := &sbom.Document{Packages: app.Packages}
	testenv.Check(t, catalog.Index.(*index.Index).Add(t.Context(), querytest.Digest("prod/scan-app-1"), document))
	assertEqual(t, catalogapi.Yes, answerOf(t, catalog, querytest.Caller{}, "lodash"))
}

func TestASearchStillMatchesAfterMostImagesHaveGone(t *testing.T) {
	list := images{app}
	for i := range 110 {
		list = append(list, querytest.Image{Ref: fmt.Sprint("reg.test/old:", i), Packages: database.Packages})
	}
	catalog := prodWith(list...).Catalog(t)
	source := &editableCluster{Cluster: catalog.Cluster}
	catalog.Cluster = source
	assertEqual(t, catalogapi.Yes, answerOf(t, catalog, querytest.Caller{}, "redis"))

	source.edit = func(state *query.State) {
		isOld := func(imageScan *stocktake.ImageScan) bool { return imageScan.Spec.Refs[0] != app.Ref }
		state.Scans[0].ImageScans = slices.DeleteFunc(state.Scans[0].ImageScans, isOld)
	}
	source.generation++
	assertEqual(t, catalogapi.No, answerOf(t, catalog, querytest.Caller{}, "redis"))
	assertEqual(t, catalogapi.Yes, answerOf(t, catalog, querytest.Caller{}, "lodash"))
}

func TestCallersWithDifferentPermissionsNeverShareAView(t *testing.T) {
	catalog := cluster{Scans: scans{prod, {Namespace: "dev", Images: images{database}}}}.Catalog(t)
	for _, tc := range []struct {
		caller querytest.Caller
		want   catalogapi.Answer
	}{
		{caller: querytest.Caller{}, want: catalogapi.Yes},
		{caller: querytest.Caller{OnlyScansIn: []string{"dev"}}, want: catalogapi.Yes},
		{caller: querytest.Caller{OnlyScansIn: []string{"prod"}}, want: catalogapi.No},
		{caller: podLister("dev"), want: catalogapi.Yes},
		{caller: podLister("prod"), want: catalogapi.NotCertain},
		{caller: allPodsLister, want: catalogapi.Yes},
		{caller: podLister(), want: catalogapi.NotCertain},
	} {
		if got := answerOf(t, catalog, tc.caller, "redis"); got != tc.want {
			t.Errorf("%+v: got %q, want %q", tc.caller, got, tc.want)
		}
	}
}
