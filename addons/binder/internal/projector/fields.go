package projector

import (
	"reflect"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
)

// findParent returns the last field of a path, and the object that holds that field. The object is nil unless there
// is exactly one.
func findParent(workload object, pathText string) (parent object, field string) {
	path, _ := podspec.Parse(pathText) // An invalid path in a hand-edited ledger matches nothing.
	parentPath, field := path.Split()
	if matches := parentPath.Find(workload); len(matches) == 1 && field != "" {
		parent, _ = matches[0].Value.(object)
	}
	return parent, field
}

// findOptional is like path.Find, except that the last field of the path may be missing. Such a match has a nil Value.
func findOptional(workload object, path podspec.Path) []podspec.Match {
	parentPath, field := path.Split()

	var matches []podspec.Match
	for _, match := range parentPath.Find(workload) {
		if parent, ok := match.Value.(object); ok && field != "" {
			matches = append(matches, podspec.Match{Value: parent[field], Path: match.Path.Join(podspec.Fields(field))})
		}
	}
	return matches
}

// expand returns a path for each value that the path selects, or would select if its missing fields were created.
// List items cannot be created, so they must exist.
func expand(workload object, path podspec.Path) []podspec.Path {
	var paths []podspec.Path
	parentPath, field := path.Split()
	if field == "" {
		for _, match := range path.Find(workload) {
			paths = append(paths, match.Path)
		}
		return paths
	}

	for _, parent := range expand(workload, parentPath) {
		paths = append(paths, parent.Join(podspec.Fields(field)))
	}
	return paths
}

// ensureObject returns the object at a path, and creates it and its ancestors if they are missing. It returns nil if
// the path holds a value of another type. created lists the paths of the new objects, outermost first.
func ensureObject(workload object, path podspec.Path) (found object, created []string) {
	if matches := path.Find(workload); len(matches) == 1 {
		found, _ = matches[0].Value.(object)
		return found, nil
	}

	parentPath, field := path.Split()
	if field == "" {
		return nil, nil
	}
	parent, created := ensureObject(workload, parentPath)
	if parent == nil {
		return nil, nil
	}

	found = object{}
	parent[field] = found
	return found, append(created, path.String())
}

// indexOfItem returns the index of the first list item that has all the fields of item, or -1. Extra fields are
// ignored, because the API server adds defaults.
func indexOfItem(list []any, item object) int {
	return slices.IndexFunc(list, func(candidate any) bool { return isSubset(item, candidate) })
}

func isSubset(subset, superset any) bool {
	subsetFields, isObject := subset.(object)
	if !isObject {
		return reflect.DeepEqual(subset, superset)
	}
	supersetFields, isObject := superset.(object)
	if !isObject {
		return false
	}

	for name, value := range subsetFields {
		if !isSubset(value, supersetFields[name]) {
			return false
		}
	}
	return true
}
