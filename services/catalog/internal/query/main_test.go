package query_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

// These short names keep the tables readable.
type (
	cluster   = querytest.Cluster
	scans     = []querytest.Scan
	images    = []querytest.Image
	workloads = []stocktake.Workload
)

const expired = 2 * querytest.LeaseDuration

var (
	// app and database are searchable images with one package each.
	app      = querytest.Image{Ref: "reg.test/app:1", Packages: querytest.Packages("lodash@4.17.20")}
	database = querytest.Image{Ref: "reg.test/db:1", Packages: querytest.Packages("redis@7.0.0")}

	// prod is a healthy scan of the namespace prod, which runs app.
	prod = querytest.Scan{Namespace: "prod", Images: images{app}}

	// tenant may read only the scans in prod.
	tenant = querytest.Caller{OnlyScansIn: []string{"prod"}, CannotListNamespaces: true}

	findLodash        = catalogapi.Query{Package: "lodash"}
	findAbsent        = catalogapi.Query{Package: "absent"}
	findAbsentInScope = catalogapi.Query{Package: "absent", InScope: true}
)

func findAbsentIn(namespace string) catalogapi.Query {
	return catalogapi.Query{Package: "absent", Namespace: namespace}
}

// prodWith returns a cluster whose only scan is a healthy scan of prod with the given images.
func prodWith(list ...querytest.Image) cluster {
	return cluster{Scans: scans{{Namespace: "prod", Images: list}}}
}

func usedBy(image querytest.Image, list ...stocktake.Workload) querytest.Image {
	image.Workloads = list
	return image
}

func withReadyReason(reason string) func(*kusari.NamespaceScan) {
	return func(scan *kusari.NamespaceScan) { scan.Status.Conditions[0].Reason = reason }
}

func withWarning(reason string) func(*kusari.NamespaceScan) {
	return func(scan *kusari.NamespaceScan) { scan.Status.Warnings = []kusari.Warning{{Reason: reason}} }
}

func withInvalidSchedule(scan *kusari.NamespaceScan) { scan.Spec.Schedule.Interval = "often" }

// outcome is the part of a FindResult that the verdict tables compare.
type outcome struct {
	Answer catalogapi.Answer
	// Missing and Notes hold the kinds of the reasons.
	Missing, Notes       []string
	Searched, Unsearched int
	// Workloads holds "NAMESPACE/KIND/NAME" for each row.
	Workloads                []string
	Uncovered, PartlyCovered []string
	// BlockedScans holds scan IDs, and ScanProblems holds "SCAN: REASON".
	BlockedScans, ScanProblems []string
	// ImageProblems holds "REF: REASON" for each image that was not searched.
	ImageProblems []string
	Similar       []string
}

func outcomeOf(result *catalogapi.FindResult) outcome {
	got := outcome{
		Answer:        result.Answer,
		Searched:      result.Searched,
		Unsearched:    result.Unsearched,
		Uncovered:     result.UncoveredNamespaces,
		PartlyCovered: result.PartlyCovered,
		BlockedScans:  result.BlockedScans,
		Similar:       result.Similar,
	}
	for _, reason := range result.Missing {
		got.Missing = append(got.Missing, reason.Kind)
	}
	for _, reason := range result.Notes {
		got.Notes = append(got.Notes, reason.Kind)
	}
	for row := range result.Rows() {
		got.Workloads = append(got.Workloads, row.Namespace+"/"+row.Workload)
	}
	for _, problem := range result.ScanProblems {
		got.ScanProblems = append(got.ScanProblems, problem.Scan+": "+problem.Reason)
	}
	for _, image := range result.UnsearchedImages {
		got.ImageProblems = append(got.ImageProblems, image.Name()+": "+image.Reason)
	}
	return got
}

type verdictCase struct {
	name    string
	cluster cluster
	caller  querytest.Caller
	query   catalogapi.Query
	want    outcome
}

func runVerdictCases(t *testing.T, cases []verdictCase) {
	t.Helper()
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			view := tc.cluster.View(t, tc.caller)
			result := testenv.Must(view.Find(t.Context(), tc.query))(t)
			assertEqual(t, tc.want, outcomeOf(result))

			var want, got any
			testenv.Check(t, json.Unmarshal(testenv.Must(json.Marshal(result))(t), &want))
			testenv.Check(t, json.Unmarshal(bytes.Join(testenv.Must(view.FindJSON(t.Context(), tc.query))(t), nil), &got))
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("FindJSON differs from Find (-want +got):\n%s", diff)
			}
		})
	}
}

func assertEqual[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("unexpected result (-want +got):\n%s", diff)
	}
}

// kindOf returns the kind of a query.Error, or 0 for no error.
func kindOf(t *testing.T, err error) query.ErrorKind {
	t.Helper()
	if queryErr, ok := errors.AsType[*query.Error](err); ok {
		return queryErr.Kind
	}
	testenv.Check(t, err)
	return 0
}
