package informers

import (
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

// reflectorStore is the store that an informer's cache.Reflector writes to. Only the reflector's goroutine
// calls it. A SharedInformer would do the same job in several times the memory, which matters because each
// target namespace needs several informers.
type reflectorStore struct {
	informer *informer
	objects  cache.Indexer
	// lastLabels is the previous object's label map. The replicas of a workload tend to arrive one after
	// another, and can share that map.
	lastLabels map[string]string

	listed, watching bool
}

func newReflectorStore(informer *informer) *reflectorStore {
	return &reflectorStore{informer: informer, objects: newIndexer(cache.MetaNamespaceKeyFunc)}
}

// markSyncedIfReady makes the objects readable once the list and the watch have both succeeded. With
// permission to list but not to watch, the objects would never be updated.
func (s *reflectorStore) markSyncedIfReady() {
	if s.listed && s.watching && !s.informer.state().Synced {
		s.informer.setState(s.objects, nil)
	}
}

// toObject accepts an API object, or an Object that Transformer has already produced.
func (s *reflectorStore) toObject(item any) *Object {
	if object, ok := item.(*Object); ok {
		return object
	}

	object := s.informer.transform(item)
	if maps.Equal(object.Labels, s.lastLabels) {
		object.Labels = s.lastLabels
	}
	s.lastLabels = object.Labels
	return object
}

// Transformer makes the reflector shrink each item of a streamed list as the item arrives.
func (s *reflectorStore) Transformer() cache.TransformFunc {
	return func(item any) (any, error) { return s.toObject(item), nil }
}

func (s *reflectorStore) Add(item any) error { return s.Update(item) }

func (s *reflectorStore) Update(item any) error {
	object := s.toObject(item)
	previous, existed, _ := s.objects.Get(object) // Get fails only for an object without metadata.
	err := s.objects.Update(object)
	if !existed || !previous.(*Object).equalForScope(object) {
		s.informer.onChange(object.Namespace)
	}
	return err
}

func (s *reflectorStore) Delete(item any) error {
	object := s.toObject(item)
	s.informer.retainIfPod(object)
	err := s.objects.Delete(object)
	s.informer.onChange(object.Namespace)
	return err
}

func (s *reflectorStore) Replace(items []any, resourceVersion string) error {
	present := make(map[cache.ObjectName]bool, len(items))
	for i, item := range items {
		object := s.toObject(item)
		items[i] = object
		present[cache.MetaObjectToName(object)] = true
	}

	// An object that is missing from the new list was deleted while the watch was down.
	for _, item := range s.objects.List() {
		if object := item.(*Object); !present[cache.MetaObjectToName(object)] {
			s.informer.retainIfPod(object)
		}
	}
	if err := s.objects.Replace(items, resourceVersion); err != nil {
		return err
	}

	if s.listed {
		s.informer.resumedAt.Store(time.Now().UnixNano())
	}
	s.listed = true
	s.markSyncedIfReady()
	s.informer.onChange(metav1.NamespaceAll)
	return nil
}

func (s *reflectorStore) Resync() error { return nil }
