package natscreds

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestOnlyTheConsumersOfFormerBindingsAreOrphans(t *testing.T) {
	current := Subscriber{Namespace: "a", Scan: "prod", BindingUID: "1"}
	deleted := Subscriber{Namespace: "a", Scan: "prod", BindingUID: "2"}
	previousScan := Subscriber{Namespace: "a", Scan: "test", BindingUID: "1"}
	consumers := []string{"example", "binding-mine", current.consumer(), deleted.consumer(), previousScan.consumer()}

	want := []string{deleted.consumer(), previousScan.consumer()}
	if diff := cmp.Diff(want, orphans(consumers, []Subscriber{current})); diff != "" {
		t.Errorf("orphans (-want +got):\n%s", diff)
	}
}
