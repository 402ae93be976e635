// Package departed remembers the images that have left a scan's scope before they got an ImageScan.
//
// Such an image exists only in the watcher and on the state stream, so it would never be scanned if both restarted.
// They are kept in a ConfigMap, which is absent while the aggregator keeps up.
package departed

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/journal"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

const (
	configMapName = "stocktake-departed-images"
	dataKey       = "images.json.zst"

	// These keep the images within one ConfigMap.
	maxSaved        = 2000
	maxSavedPerScan = 500
	maxWorkloads    = 10
	// maxAge is how long an image waits for the aggregator.
	maxAge = 7 * 24 * time.Hour

	syncInterval = time.Second
	// An image is looked up less often the longer it has waited, but at least this often.
	maxLookupInterval = time.Minute
	maxLookupsPerSync = 50
)

// Images is safe for concurrent use.
type Images struct {
	// client must not use a cache.
	client    client.Client
	namespace string
	clock     clock.PassiveClock

	mu     sync.Mutex
	loaded bool
	scans  map[types.UID]map[string]*image
	// saved is the ConfigMap's data. Only Sync and load use it.
	saved []byte
}

// image is stored as JSON.
type image struct {
	statemsg.Image
	// ImageScan names the object that is awaited, and Generation is the scan's when the image left.
	ImageScan  client.ObjectKey `json:"imageScan"`
	Generation int64            `json:"generation"`

	isRecorded bool
	nextLookup time.Time
}

// New returns Images whose ConfigMap is in the given namespace.
func New(uncached client.Client, namespace string, clk clock.PassiveClock) *Images {
	return &Images{client: uncached, namespace: namespace, clock: clk, scans: map[types.UID]map[string]*image{}}
}

// Merge notes which of a scan's images have left its scope, and adds those that left earlier and still have no
// ImageScan. After an error, it has added none from before the watcher started.
func (d *Images) Merge(ctx context.Context, scan *kusari.NamespaceScan, images map[string]*statemsg.Image) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	err := d.load(ctx)

	known, next := d.scans[scan.UID], map[string]*image{}
	for key, waiting := range known {
		// An edit of the scan may have excluded the image.
		if images[key] == nil && !waiting.isRecorded && waiting.Generation == scan.Generation {
			images[key] = new(waiting.Image)
		}
	}
	for key, current := range images {
		switch {
		case current.InScope():
		case known[key] != nil:
			next[key] = known[key]
		default:
			name := client.ObjectKey{Namespace: scan.Namespace, Name: names.ImageScan(scan.Name, string(scan.UID), key)}
			next[key] = &image{Image: *current, ImageScan: name, Generation: scan.Generation}
			next[key].Workloads = current.Workloads[:min(len(current.Workloads), maxWorkloads)]
		}
	}
	d.scans[scan.UID] = next
	return err
}

// Forget drops the images of a deleted scan.
func (d *Images) Forget(scan types.UID) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.scans, scan)
}

// load reads the ConfigMap, unless that has been done. The caller holds mu.
func (d *Images) load(ctx context.Context) error {
	if d.loaded {
		return nil
	}
	var stored corev1.ConfigMap
	err := d.client.Get(ctx, client.ObjectKey{Namespace: d.namespace, Name: configMapName}, &stored)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	d.loaded, d.saved = true, stored.BinaryData[dataKey]
	if d.saved == nil {
		return nil
	}

	var scans map[types.UID]map[string]*image
	if err := journal.Decode(d.saved, &scans); err != nil {
		log.FromContext(ctx).Error(err, "Ignoring a ConfigMap that cannot be decoded", "name", configMapName)
		return nil
	}
	for uid, images := range scans {
		maps.Copy(images, d.scans[uid])
		d.scans[uid] = images
	}
	return nil
}

// Start runs in the leader until ctx ends.
func (d *Images) Start(ctx context.Context) error {
	var lastErr error
	sync := func(ctx context.Context) {
		err := d.Sync(ctx)
		if err != nil && lastErr == nil && ctx.Err() == nil {
			log.FromContext(ctx).Info("Could not save the images that have no ImageScan", "cause", err.Error())
		}
		lastErr = err
	}
	wait.UntilWithContext(ctx, sync, syncInterval)

	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	sync(last)
	return nil
}

// Sync looks for the images' ImageScans, and saves the images that have none.
func (d *Images) Sync(ctx context.Context) error {
	now := d.clock.Now()
	for _, waiting := range d.due(now) {
		imageScan := &metav1.PartialObjectMetadata{}
		imageScan.SetGroupVersionKind(stocktake.GroupVersion.WithKind("ImageScan"))
		err := d.client.Get(ctx, waiting.ImageScan, imageScan)
		if client.IgnoreNotFound(err) != nil {
			return err
		}
		age := now.Sub(waiting.GoneSince)
		d.mu.Lock()
		waiting.isRecorded = err == nil || age > maxAge
		waiting.nextLookup = now.Add(min(age/2, maxLookupInterval))
		d.mu.Unlock()
	}

	data, hasChanged := d.encode()
	if !hasChanged {
		return nil
	}
	err := d.save(ctx, data)
	if err == nil {
		d.saved = data
	}
	return err
}

func (d *Images) due(now time.Time) (due []*image) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, images := range d.scans {
		for _, waiting := range images {
			if !waiting.isRecorded && !now.Before(waiting.nextLookup) && len(due) < maxLookupsPerSync {
				due = append(due, waiting)
			}
		}
	}
	return due
}

// encode returns nil if every image has an ImageScan.
func (d *Images) encode() (data []byte, hasChanged bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	unrecorded, count := map[types.UID]map[string]*image{}, 0
	for _, uid := range slices.Sorted(maps.Keys(d.scans)) {
		for _, key := range slices.Sorted(maps.Keys(d.scans[uid])) {
			if waiting := d.scans[uid][key]; !waiting.isRecorded && count < maxSaved && len(unrecorded[uid]) < maxSavedPerScan {
				if unrecorded[uid] == nil {
					unrecorded[uid] = map[string]*image{}
				}
				unrecorded[uid][key] = waiting
				count++
			}
		}
	}
	if count > 0 {
		data = journal.Encode(unrecorded)
	}
	return data, d.loaded && !bytes.Equal(data, d.saved)
}

func (d *Images) save(ctx context.Context, data []byte) error {
	configMap := &corev1.ConfigMap{BinaryData: map[string][]byte{dataKey: data}}
	configMap.Namespace, configMap.Name = d.namespace, configMapName
	configMap.Labels = map[string]string{names.PartOfLabel: names.PartOf}
	if data == nil {
		return client.IgnoreNotFound(d.client.Delete(ctx, configMap))
	}
	err := d.client.Update(ctx, configMap)
	if apierrors.IsNotFound(err) {
		return d.client.Create(ctx, configMap)
	}
	return err
}
