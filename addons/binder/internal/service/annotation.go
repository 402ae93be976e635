package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
)

const annotationPrefix = "service.binding"

// descriptor is path={.status.x}[,objectType=Secret|ConfigMap][,sourceKey=k].
type descriptor struct {
	path podspec.Path
	// holder is zero if the path leads to the value itself.
	holder    meta.Resource
	sourceKey string
}

func parseDescriptor(text string) (d descriptor, err error) {
	for part := range strings.SplitSeq(text, ",") {
		name, value, _ := strings.Cut(part, "=")
		switch name, value = strings.TrimSpace(name), strings.TrimSpace(value); {
		case name == "path":
			if d.path, err = podspec.Parse(value); err != nil {
				return d, err
			}
		case name == "sourceKey":
			d.sourceKey = value
		case name == "objectType" && value == Secrets.Kind:
			d.holder = Secrets
		case name == "objectType" && value == configMaps.Kind:
			d.holder = configMaps
		default:
			return d, fmt.Errorf("%.60q is not supported: use path, objectType=Secret or ConfigMap, and sourceKey", part)
		}
	}
	if d.path == nil || d.sourceKey != "" && d.holder.Kind == "" {
		return d, errors.New("it needs path={...}, and an objectType for a sourceKey")
	}
	return d, nil
}

func (c Collector) addAnnotated(ctx context.Context, service *unstructured.Unstructured, values Values) error {
	annotations := service.GetAnnotations()
	for _, name := range slices.Sorted(maps.Keys(annotations)) {
		prefix, key, _ := strings.Cut(name, "/")
		if prefix != annotationPrefix {
			continue
		}
		refuse := func(format string, args ...any) error {
			return reasons.NoBindingData.Errorf("The annotation %s of the %s %s: %s.", name, service.GetKind(), service.GetName(), fmt.Sprintf(format, args...))
		}
		d, err := parseDescriptor(annotations[name])
		if err != nil {
			return refuse("%v", err)
		}
		value, found := scalar(d.path.Find(service.Object))
		if !found {
			return refuse("there is no single value at %s", d.path)
		}
		if _, field := d.path.Split(); d.holder.Kind == "" {
			values[cmp.Or(key, field)] = value
			continue
		}
		held, err := c.held(ctx, service, d.holder, value)
		if err != nil {
			return err
		}
		if one, has := held[cmp.Or(d.sourceKey, key)]; has {
			values[cmp.Or(key, d.sourceKey)] = one
		} else if d.sourceKey != "" {
			return refuse("the %s %s has no key %s", d.holder.Kind, value, d.sourceKey)
		} else {
			for inner, one := range held {
				values[strings.TrimPrefix(key+"_"+inner, "_")] = one
			}
		}
	}
	return nil
}

func scalar(places []podspec.Match) (string, bool) {
	if len(places) != 1 {
		return "", false
	}
	switch places[0].Value.(type) {
	case string, bool, int64, float64:
		return fmt.Sprint(places[0].Value), true
	}
	return "", false
}
