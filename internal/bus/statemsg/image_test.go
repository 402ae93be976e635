package statemsg

import (
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

var (
	since     = time.Date(2026, time.January, 2, 12, 0, 0, 0, time.UTC)
	goneSince = since.Add(time.Hour)
)

// fill sets every field below value to something other than zero. Each string gets the path of its field, so
// that a copy into the wrong field is noticed too.
func fill(t *testing.T, value reflect.Value, path string) {
	t.Helper()
	if value.Type() == reflect.TypeFor[time.Time]() {
		value.Set(reflect.ValueOf(since))
		return
	}

	switch value.Kind() {
	case reflect.Struct:
		for i := range value.NumField() {
			fill(t, value.Field(i), path+"."+value.Type().Field(i).Name)
		}
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fill(t, value.Elem(), path)
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		fill(t, value.Index(0), path)
	case reflect.String:
		value.SetString(path)
	case reflect.Bool:
		value.SetBool(true)
	case reflect.Int, reflect.Int32, reflect.Int64:
		value.SetInt(int64(len(path)))
	default:
		t.Fatalf("fill cannot set %s, which is a %s: add a case for that kind", path, value.Kind())
	}
}

// A new field of Image or imageref.Source fails this test until CopyTo and ImageFromSpec both copy it, or until
// it is listed here as an exception.
func TestEveryImageFieldSurvivesARoundTripThroughTheSpec(t *testing.T) {
	var image Image
	fill(t, reflect.ValueOf(&image).Elem(), "Image")

	want := image
	want.Aliases = nil
	want.Problem = nil
	want.Since = time.Time{}
	want.GoneSince = time.Time{}

	var spec stocktake.ImageScanSpec
	image.CopyTo(&spec)
	if diff := cmp.Diff(&want, ImageFromSpec(&spec)); diff != "" {
		t.Errorf("CopyTo or ImageFromSpec does not copy a field (-want +got):\n%s", diff)
	}
}

func TestTimesAreReadFromTheSpecAndNeverWrittenToIt(t *testing.T) {
	tests := []struct {
		name            string
		outOfScopeSince *metav1.Time
		wantGoneSince   time.Time
	}{
		{name: "in scope"},
		{name: "out of scope", outOfScopeSince: &metav1.Time{Time: goneSince}, wantGoneSince: goneSince},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			spec := stocktake.ImageScanSpec{InScopeSince: metav1.NewTime(since), OutOfScopeSince: tt.outOfScopeSince}
			later := Image{Since: since.Add(time.Minute), GoneSince: goneSince.Add(time.Minute)}
			later.CopyTo(&spec)

			want := &Image{Since: since, GoneSince: tt.wantGoneSince}
			if diff := cmp.Diff(want, ImageFromSpec(&spec)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
