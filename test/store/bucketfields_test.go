package store

import (
	"errors"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// browse returns the page that the web endpoint serves for a path in the bucket "files".
func (f *fixture) browse(path string) string {
	request := testenv.Must(http.NewRequest(http.MethodGet, f.webURL+path, nil))(f.T)
	request.Host = "files"
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	testenv.Check(f.T, err)
	defer response.Body.Close()
	return string(testenv.Must(io.ReadAll(response.Body))(f.T))
}

func TestABucketIsAWebsiteOnlyWhileItsSpecSaysSo(t *testing.T) {
	t.Parallel()
	owner := newFixture(t).owner()
	bucket := owner.addBucket("files", "")
	s3Client := owner.s3Client(owner.addKey("writer", readWriteFiles))
	for _, page := range []string{"index.html", "home.html", "error.html"} {
		testenv.Check(t, s3Client.Put(t.Context(), "files", page, []byte(page)))
	}

	for _, step := range []struct {
		website, path, page string
		served              bool
	}{
		{website: "{enabled: true}", path: "/", page: "index.html", served: true},
		{website: "{enabled: false}", path: "/", page: "index.html"},
		{website: "{enabled: true, indexDocument: home.html}", path: "/", page: "home.html", served: true},
		{website: "{errorDocument: error.html}", path: "/absent", page: "error.html", served: true},
		{website: "null", path: "/home.html", page: "home.html"},
	} {
		patchSpec(t, bucket, "website: "+step.website)
		cluster.AwaitReady(t, bucket)
		if got := owner.browse(step.path); (got == step.page) != step.served {
			t.Errorf("after website: %s, %s returned %q", step.website, step.path, got)
		}
	}
}

func TestLifecycleRulesFollowTheSpecAndLeaveNoKeyBehind(t *testing.T) {
	t.Parallel()
	owner := newFixture(t).owner()
	s3Client := owner.s3Client(owner.addKey("reader", "allBuckets: {read: true}"))
	get := &s3.GetBucketLifecycleConfigurationInput{Bucket: new("files")}

	// The first attempt deletes its temporary key, and never learns that it has.
	owner.intercept.Store(new(func(endpoint string) error {
		if endpoint != "DeleteKey" {
			return nil
		}
		owner.intercept.Store(nil)
		return errors.New("the response is lost")
	}))
	bucket := owner.addBucket("files", "lifecycle: {rules: ["+
		"{id: logs, filter: {prefix: 'a&b/', objectSizeLessThan: 9}, expirationDays: 14}, "+
		"{id: uploads, abortIncompleteMultipartUploadDays: 3}, "+
		"{id: later, status: Disabled, filter: {objectSizeGreaterThan: 0}, expirationDate: '2099-01-01T01:00:00+01:00'}]}")
	cluster.AwaitReady(t, bucket)

	want := []types.LifecycleRule{
		{
			ID: new("logs"), Status: "Enabled", Expiration: &types.LifecycleExpiration{Days: new(int32(14))},
			Filter: &types.LifecycleRuleFilter{
				And: &types.LifecycleRuleAndOperator{Prefix: new("a&b/"), ObjectSizeLessThan: new(int64(9))},
			},
		},
		{
			ID: new("uploads"), Status: "Enabled",
			AbortIncompleteMultipartUpload: &types.AbortIncompleteMultipartUpload{DaysAfterInitiation: new(int32(3))},
		},
		{
			ID: new("later"), Status: "Disabled", Filter: &types.LifecycleRuleFilter{ObjectSizeGreaterThan: new(int64(0))},
			Expiration: &types.LifecycleExpiration{Date: new(time.Date(2099, 1, 1, 0, 0, 0, 0, time.UTC))},
		},
	}
	var got *s3.GetBucketLifecycleConfigurationOutput
	testenv.Eventually(t, func() (err error) {
		got, err = s3Client.GetBucketLifecycleConfiguration(t.Context(), get)
		return err
	})
	exportedOnly := cmpopts.IgnoreUnexported(types.LifecycleRule{}, types.LifecycleExpiration{},
		types.LifecycleRuleFilter{}, types.LifecycleRuleAndOperator{}, types.AbortIncompleteMultipartUpload{})
	if diff := cmp.Diff(want, got.Rules, exportedOnly); diff != "" {
		t.Errorf("unexpected rules (-want +got):\n%s", diff)
	}

	patchSpec(t, bucket, "lifecycle: null")
	cluster.AwaitReady(t, bucket)
	_, err := s3Client.GetBucketLifecycleConfiguration(t.Context(), get)
	expectError(t, err, "404")
	owner.expectCreated("ListKeys", 1)
}
