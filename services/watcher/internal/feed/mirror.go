package feed

import (
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

// mirror is the store of a feed's reflector, and is called from its goroutine alone. An informer
// costs several times the memory, and there are three feeds for each namespace.
type mirror struct {
	feed    *Feed
	objects cache.Indexer
	// labels are the previous object's. The replicas of a workload tend to come together, and can share them.
	labels map[string]string
	// The right to list without the right to watch would give a view that never changes.
	listed, watching bool
}

func newMirror(feed *Feed) *mirror {
	return &mirror{feed: feed, objects: cache.NewIndexer(cache.MetaNamespaceKeyFunc, maps.Clone(byNamespace))}
}

// offer makes the objects readable once they are both listed and watched.
func (m *mirror) offer() {
	if m.listed && m.watching && !m.feed.State().Synced {
		m.feed.set(m.objects, nil)
	}
}

func (m *mirror) compact(item any) *Object {
	object, done := item.(*Object)
	if done {
		return object
	}
	if object = m.feed.compact(item); maps.Equal(object.Labels, m.labels) {
		object.Labels = m.labels
	}
	m.labels = object.Labels
	return object
}

// Transformer keeps a list small while it streams in.
func (m *mirror) Transformer() cache.TransformFunc {
	return func(item any) (any, error) { return m.compact(item), nil }
}

func (m *mirror) Add(item any) error { return m.Update(item) }

func (m *mirror) Update(item any) error {
	object := m.compact(item)
	before, known, _ := m.objects.Get(object) // its key cannot fail
	err := m.objects.Update(object)
	if !known || !before.(*Object).same(object) {
		m.feed.changed(object.Namespace)
	}
	return err
}

func (m *mirror) Delete(item any) error {
	object := m.compact(item)
	m.feed.bury(*object)
	defer m.feed.changed(object.Namespace)
	return m.objects.Delete(object)
}

func (m *mirror) Replace(items []any, version string) error {
	present := make(map[cache.ObjectName]bool, len(items))
	for i, item := range items {
		object := m.compact(item)
		items[i], present[cache.MetaObjectToName(object)] = object, true
	}
	for _, item := range m.objects.List() {
		if object := item.(*Object); !present[cache.MetaObjectToName(object)] {
			m.feed.bury(*object)
		}
	}
	if err := m.objects.Replace(items, version); err != nil {
		return err
	}
	m.listed = true
	m.offer()
	m.feed.changed(metav1.NamespaceAll)
	return nil
}

func (m *mirror) Resync() error { return nil }
