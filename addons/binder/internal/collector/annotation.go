package collector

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

// descriptor is the parsed value of a service.binding annotation, which has the form
// path={.status.x}[,objectType=Secret|ConfigMap][,sourceKey=k].
type descriptor struct {
	path podspec.Path
	// objectType is set if the field at path holds the name of a Secret or ConfigMap, rather than the value itself.
	objectType *meta.Resource
	sourceKey  string
}

func parseDescriptor(text string) (descriptor, error) {
	var d descriptor
	for option := range strings.SplitSeq(text, ",") {
		if err := d.setOption(option); err != nil {
			return descriptor{}, err
		}
	}

	if d.path == nil || (d.sourceKey != "" && d.objectType == nil) {
		return descriptor{}, errors.New("path={...} is required, and sourceKey also requires objectType")
	}
	return d, nil
}

func (d *descriptor) setOption(option string) (err error) {
	name, value, _ := strings.Cut(option, "=")
	name = strings.TrimSpace(name)
	value = strings.TrimSpace(value)

	switch {
	case name == "path":
		d.path, err = podspec.Parse(value)
	case name == "sourceKey":
		d.sourceKey = value
	case name == "objectType" && value == Secrets.Kind:
		d.objectType = &Secrets
	case name == "objectType" && value == ConfigMaps.Kind:
		d.objectType = &ConfigMaps
	default:
		err = fmt.Errorf("%.60q is not supported: use path, objectType=Secret or ConfigMap, and sourceKey", option)
	}
	return err
}

// addAnnotatedValues adds the values that the service's service.binding annotations describe.
func (c Collector) addAnnotatedValues(ctx context.Context, service *unstructured.Unstructured, values Values) error {
	for _, annotation := range slices.Sorted(maps.Keys(service.GetAnnotations())) {
		prefix, key, _ := strings.Cut(annotation, "/")
		if prefix != annotationPrefix {
			continue
		}
		described, err := c.annotationValues(ctx, service, annotation, key)
		if err != nil {
			return err
		}
		maps.Copy(values, described)
	}
	return nil
}

// annotationValues evaluates one annotation. key is the part of the annotation's name after the slash, if it has one.
func (c Collector) annotationValues(
	ctx context.Context, service *unstructured.Unstructured, annotation, key string,
) (Values, error) {
	invalid := func(format string, args ...any) error {
		return reasons.NoBindingData.Errorf("The annotation %s of the %s %s: %s.",
			annotation, service.GetKind(), service.GetName(), fmt.Sprintf(format, args...))
	}

	d, err := parseDescriptor(service.GetAnnotations()[annotation])
	if err != nil {
		return nil, invalid("%v", err)
	}
	value, found := singleScalar(d.path.Find(service.Object))
	if !found {
		return nil, invalid("there is no single value at %s", d.path)
	}
	if d.objectType == nil {
		_, field := d.path.Split()
		return Values{cmp.Or(key, field): value}, nil
	}

	objectName := value
	data, err := c.referencedData(ctx, service, *d.objectType, objectName)
	if err != nil {
		return nil, err
	}
	if selected, ok := data[cmp.Or(d.sourceKey, key)]; ok {
		return Values{cmp.Or(key, d.sourceKey): selected}, nil
	}
	if d.sourceKey != "" {
		return nil, invalid("the %s %s has no key %s", d.objectType.Kind, objectName, d.sourceKey)
	}
	return prefixKeys(key, data), nil
}

func prefixKeys(prefix string, values Values) Values {
	prefixed := Values{}
	for key, value := range values {
		prefixed[strings.TrimPrefix(prefix+"_"+key, "_")] = value
	}
	return prefixed
}

// singleScalar formats the only match, if there is exactly one and it is a string, a boolean or a number.
func singleScalar(matches []podspec.Match) (string, bool) {
	if len(matches) != 1 {
		return "", false
	}
	switch value := matches[0].Value; value.(type) {
	case string, bool, int64, float64:
		return fmt.Sprint(value), true
	default:
		return "", false
	}
}
