package jobcreator

import (
	"context"
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	authorizationv1 "k8s.io/api/authorization/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/credential"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobspec"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/queue"
)

const releaseNamespace = "stocktake"

// fakeAPI stands in for the API server. It serves a fixed set of objects, and records the objects created.
type fakeAPI struct {
	client.Client
	objects []client.Object
	// createErr is the answer to every request to create a Job.
	createErr error
	// mayCreate is the answer to a SelfSubjectAccessReview.
	mayCreate bool

	jobs    []*batchv1.Job
	secrets []*corev1.Secret
}

func (f *fakeAPI) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	for _, object := range f.objects {
		if reflect.TypeOf(object) == reflect.TypeOf(into) && client.ObjectKeyFromObject(object) == key {
			reflect.ValueOf(into).Elem().Set(reflect.ValueOf(object).Elem())
			return nil
		}
	}
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}

func (f *fakeAPI) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	switch object := object.(type) {
	case *authorizationv1.SelfSubjectAccessReview:
		object.Status.Allowed = f.mayCreate
	case *corev1.Secret:
		f.secrets = append(f.secrets, object)
	case *batchv1.Job:
		if f.createErr != nil {
			return f.createErr
		}
		f.jobs = append(f.jobs, object)
	}
	return nil
}

// create runs one candidate through a new batch.
func (f *fakeAPI) create(t *testing.T, candidate queue.Candidate) queue.Result {
	creator := Creator{
		Client:      f,
		APIReader:   f,
		Clock:       clocktesting.NewFakePassiveClock(time.Date(2026, time.January, 2, 12, 0, 0, 0, time.UTC)),
		Jobs:        jobspec.Settings{Namespace: releaseNamespace},
		Credentials: credential.Settings{Namespaces: []string{credential.AnyNamespace}},
	}
	return creator.NewBatch(nil).Create(t.Context(), candidate)
}

var (
	pvcOutput = output.Destination{Type: kusari.OutputPVC, Root: "sboms"}
	s3Output  = output.Destination{Type: kusari.OutputS3, Root: "bucket", Secret: "keys"}
)

// newCandidate returns a candidate of the scan that newScan returns.
func newCandidate(spec scanspec.Spec) queue.Candidate {
	run := statemsg.Run{Number: 1}
	return queue.Candidate{
		ScanUID:  "uid",
		Scan:     &statemsg.Scan{Namespace: "team", Name: "nightly", Generation: 1, Run: run},
		Spec:     &spec,
		Run:      progress.Run{Run: run},
		Selector: progress.NewSelector(progress.Run{Run: run}, output.Owner{}, nil, false),
		Image:    &statemsg.Image{Key: "key", Source: imageref.Source{Refs: []string{"reg.test/app:1"}}},
	}
}

func newScan() *kusari.NamespaceScan {
	scan := &kusari.NamespaceScan{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "nightly", UID: "uid", Generation: 1},
	}
	scan.Status.Run = &kusari.Run{Number: 1}
	return scan
}

func newPVC(phase corev1.PersistentVolumeClaimPhase, mode corev1.PersistentVolumeAccessMode) client.Object {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: releaseNamespace, Name: pvcOutput.Root},
		Spec:       corev1.PersistentVolumeClaimSpec{AccessModes: []corev1.PersistentVolumeAccessMode{mode}},
		Status:     corev1.PersistentVolumeClaimStatus{Phase: phase},
	}
}

func failed(reason, message string) queue.Result {
	return queue.Result{Outcome: queue.Failed, Problem: condition.Problem{Reason: reason, Message: message}}
}

func TestTheOutputDecidesWhetherAJobIsCreated(t *testing.T) {
	created := queue.Result{Outcome: queue.Created}
	tests := []struct {
		name       string
		spec       scanspec.Spec
		objects    []client.Object
		activeJobs int
		want       queue.Result
	}{{
		name: "a missing PVC gets one Job",
		spec: scanspec.Spec{Output: pvcOutput},
		want: created,
	}, {
		name:       "a missing PVC gets no second Job, and is named",
		spec:       scanspec.Spec{Output: pvcOutput},
		activeJobs: 1,
		want: failed(kusari.ReasonScanning, `spec.output.pvc.claimName is "sboms": `+
			"the namespace stocktake has no such PVC; create it there, or correct the name."),
	}, {
		name:       "an unbound PVC gets no second Job",
		spec:       scanspec.Spec{Output: pvcOutput},
		objects:    []client.Object{newPVC(corev1.ClaimPending, corev1.ReadWriteOnce)},
		activeJobs: 1,
		want:       failed(kusari.ReasonScanning, "The PVC sboms is not bound yet."),
	}, {
		name:       "a ReadWriteOncePod PVC gets no second Job",
		spec:       scanspec.Spec{Output: pvcOutput},
		objects:    []client.Object{newPVC(corev1.ClaimBound, corev1.ReadWriteOncePod)},
		activeJobs: 1,
		want:       failed(kusari.ReasonScanning, "The PVC is ReadWriteOncePod, so one Job runs at a time."),
	}, {
		name:       "a bound PVC gets a second Job",
		spec:       scanspec.Spec{Output: pvcOutput},
		objects:    []client.Object{newPVC(corev1.ClaimBound, corev1.ReadWriteOnce)},
		activeJobs: 1,
		want:       created,
	}, {
		name:       "a missing Secret in the release namespace gets no second Job",
		spec:       scanspec.Spec{Output: s3Output},
		activeJobs: 1,
		want: failed(kusari.ReasonScanning, `spec.output.s3.credentialsSecretName is "keys": `+
			"the namespace stocktake has no such Secret; create it there, or correct the name."),
	}, {
		name: "a missing Secret in the scan's namespace gets no Job",
		spec: scanspec.Spec{Output: s3Output, SecretInScanNamespace: true},
		want: failed(kusari.ReasonBuildFailed, `spec.output.s3.credentialsSecretName is "keys": `+
			"the namespace team has no such Secret; create it there, or correct the name."),
	}}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			api := &fakeAPI{objects: append(tt.objects, newScan())}
			candidate := newCandidate(tt.spec)
			candidate.ActiveJobs = tt.activeJobs

			if diff := cmp.Diff(tt.want, api.create(t, candidate)); diff != "" {
				t.Errorf("result (-want +got):\n%s", diff)
			}
			if wantJob := tt.want == created; wantJob != (len(api.jobs) == 1) {
				t.Errorf("created %d Jobs", len(api.jobs))
			}
		})
	}
}

func TestAJobGetsACopyOfOnlyTheS3KeysInTheScansNamespace(t *testing.T) {
	api := &fakeAPI{objects: []client.Object{newScan(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: s3Output.Secret},
		Data:       map[string][]byte{"access-key-id": []byte("id"), "HTTPS_PROXY": []byte("elsewhere")},
	}}}
	result := api.create(t, newCandidate(scanspec.Spec{Output: s3Output, SecretInScanNamespace: true}))
	if len(api.jobs) != 1 || len(api.secrets) != 1 {
		t.Fatalf("got %+v with %d Jobs and %d Secrets, want one of each", result, len(api.jobs), len(api.secrets))
	}

	copied := api.secrets[0]
	if diff := cmp.Diff(map[string][]byte{"access-key-id": []byte("id")}, copied.Data); diff != "" {
		t.Errorf("copied data (-want +got):\n%s", diff)
	}
	if got := api.jobs[0].Spec.Template.Spec.Containers[0].EnvFrom[0].SecretRef.Name; got != copied.Name {
		t.Errorf("the Job reads the Secret %s, want %s", got, copied.Name)
	}
}

func TestNoJobIsCreatedFromAStaleMessage(t *testing.T) {
	tests := []struct {
		name string
		edit func(*kusari.NamespaceScan)
	}{
		{name: "the scan was deleted", edit: func(scan *kusari.NamespaceScan) { scan.Name = "another" }},
		{name: "the scan was recreated", edit: func(scan *kusari.NamespaceScan) { scan.UID = "another" }},
		{name: "the spec was edited", edit: func(scan *kusari.NamespaceScan) { scan.Generation++ }},
		{name: "the stream was rolled back", edit: func(scan *kusari.NamespaceScan) { scan.Status.Revision++ }},
		{name: "a new run has started", edit: func(scan *kusari.NamespaceScan) { scan.Status.Run.Number++ }},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			scan := newScan()
			tt.edit(scan)
			api := &fakeAPI{objects: []client.Object{scan}}

			got := api.create(t, newCandidate(scanspec.Spec{Output: pvcOutput}))
			if got.Outcome != queue.ScanChanged || len(api.jobs) > 0 {
				t.Errorf("got %+v and %d Jobs, want ScanChanged and no Job", got, len(api.jobs))
			}
		})
	}
}

func TestAFailedCreateRequestIsClassified(t *testing.T) {
	jobs := batchv1.Resource("jobs")
	tests := []struct {
		name string
		api  fakeAPI
		want queue.Result
	}{{
		name: "the Job already exists",
		api:  fakeAPI{createErr: apierrors.NewAlreadyExists(jobs, "job")},
		want: queue.Result{Outcome: queue.Created},
	}, {
		name: "RBAC forbids it",
		api:  fakeAPI{createErr: apierrors.NewForbidden(jobs, "job", errors.New("no permission"))},
		want: queue.Result{
			Outcome: queue.Failed,
			Problem: condition.Problem{Reason: kusari.ReasonRBACInsufficient},
			Backoff: queue.BackoffShort,
		},
	}, {
		name: "a quota forbids it",
		api:  fakeAPI{createErr: apierrors.NewForbidden(jobs, "job", errors.New("exceeded quota")), mayCreate: true},
		want: queue.Result{
			Outcome: queue.Failed,
			Problem: condition.Problem{Reason: kusari.ReasonScanning},
			Backoff: queue.BackoffShort,
		},
	}, {
		name: "the Job is invalid",
		api:  fakeAPI{createErr: apierrors.NewInvalid(schema.GroupKind{Kind: "Job"}, "job", nil)},
		want: queue.Result{
			Outcome: queue.Failed,
			Problem: condition.Problem{Reason: kusari.ReasonBuildFailed},
			Backoff: queue.BackoffLong,
		},
	}, {
		name: "the request times out",
		api:  fakeAPI{createErr: context.DeadlineExceeded},
		want: queue.Result{
			Outcome:     queue.Failed,
			Problem:     condition.Problem{Reason: kusari.ReasonScanning},
			Backoff:     queue.BackoffShort,
			JobMayExist: true,
		},
	}}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			tt.api.objects = []client.Object{newScan()}
			got := tt.api.create(t, newCandidate(scanspec.Spec{Output: pvcOutput}))
			if diff := cmp.Diff(tt.want, got, cmpopts.IgnoreFields(condition.Problem{}, "Message")); diff != "" {
				t.Errorf("result (-want +got):\n%s", diff)
			}
		})
	}
}

func TestATaskListsEveryRepositoryOfItsImage(t *testing.T) {
	settings := jobspec.Settings{
		Registries: registries.Config{Mirrors: map[string][]string{"docker.io": {"mirror.test/hub"}}},
	}
	source := imageref.Source{
		Refs:     []string{"nginx:1.16"},
		Digest:   "sha256:a",
		Platform: "linux/arm64",
		Aliases:  []string{"reg.test/copy"},
		Pull:     stocktake.Pull{ConfigDigest: true, SideLoaded: true},
	}
	candidate := newCandidate(scanspec.Spec{})
	candidate.Image.Source = source

	got := newTask(settings, candidate, stocktake.ImageScanStatus{})
	if diff := cmp.Diff(source, got.Image); diff != "" {
		t.Errorf("image (-want +got):\n%s", diff)
	}
	// A Job gets the credentials for these repositories, and no others.
	want := []string{"docker.io/library/nginx", "mirror.test/hub/library/nginx", "reg.test/copy"}
	if diff := cmp.Diff(want, got.Repositories()); diff != "" {
		t.Errorf("repositories (-want +got):\n%s", diff)
	}
}
