package journal

import (
	"encoding/json"
	"fmt"

	"github.com/klauspost/compress/zstd"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/internal/scan/heartbeat"
)

const (
	// Label is on each of the journal's ConfigMaps.
	Label = "stocktake.dev/history"
	// LeaseName names the Lease, which is in the release namespace like the ConfigMaps.
	LeaseName = "stocktake-history"
	// Segments is the number of ConfigMaps. The chart's Roles list them by name.
	Segments = 64
	// MaxSegmentSize is the size, in bytes, beyond which no batch is added to a ConfigMap.
	MaxSegmentSize = 512 << 10

	// RestartAnnotation is how the catalog asks the session that it names to start again, because it lacks a batch.
	RestartAnnotation      = "stocktake.dev/restart-session"
	confirmationAnnotation = "stocktake.dev/confirmation"
	maxDecodedSize         = 64 << 20
)

// Neither constructor can fail with these options.
var (
	encoder, _ = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true),
		zstd.WithWindowSize(1<<20))
	decoder, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxDecodedSize))
)

// SegmentName names one of the ConfigMaps.
func SegmentName(index int) string { return fmt.Sprint(LeaseName, "-", index) }

// SegmentLabels returns the labels of a new ConfigMap.
func SegmentLabels() map[string]string {
	return map[string]string{Label: "true", names.PartOfLabel: names.PartOf}
}

// Key returns the key of a batch in a ConfigMap's binaryData.
func (c Confirmation) Key() string { return fmt.Sprint(c.Session, ".", c.Sequence) }

// ParseKey is the inverse of Key. It returns a zero Sequence for any other text.
func ParseKey(key string) (c Confirmation) {
	_, _ = fmt.Sscanf(key, "%d.%d", &c.Session, &c.Sequence)
	return c
}

// Encode returns compressed JSON. It is for types that always encode.
func Encode(value any) []byte {
	data, _ := json.Marshal(value)
	return encoder.EncodeAll(data, nil)
}

// Decode is the inverse of Encode.
func Decode(compressed []byte, value any) error {
	data, err := decoder.DecodeAll(compressed, nil)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}

// NewLease returns a Lease that holds a confirmation. As a merge patch, it leaves the RestartAnnotation alone.
func NewLease(namespace string, confirmed Confirmation) *coordinationv1.Lease {
	text, _ := json.Marshal(confirmed) // It cannot fail for this type.
	return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{
		Namespace:   namespace,
		Name:        LeaseName,
		Labels:      map[string]string{heartbeat.Label: "true"},
		Annotations: map[string]string{confirmationAnnotation: string(text)},
	}}
}

// ConfirmationOf returns the zero value if the Lease holds none.
func ConfirmationOf(lease *coordinationv1.Lease) (confirmed Confirmation) {
	if json.Unmarshal([]byte(lease.Annotations[confirmationAnnotation]), &confirmed) != nil {
		return Confirmation{}
	}
	return confirmed
}
