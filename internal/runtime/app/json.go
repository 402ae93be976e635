package app

import (
	"encoding/json"
	"errors"

	"github.com/spf13/pflag"
	strictjson "sigs.k8s.io/json"
)

// JSON returns a flag value for a structured setting. A given value replaces the whole default, and an unknown key
// is an error.
func JSON[T any](target *T) pflag.Value { return jsonValue[T]{target} }

type jsonValue[T any] struct{ target *T }

func (jsonValue[T]) Type() string { return "json" }

func (v jsonValue[T]) String() string {
	data, _ := json.Marshal(v.target) // The type is designed for JSON, so it always encodes.
	return string(data)
}

func (v jsonValue[T]) Set(text string) error {
	var value T
	strictErrs, err := strictjson.UnmarshalStrict([]byte(text), &value)
	if err := errors.Join(append(strictErrs, err)...); err != nil {
		return err
	}
	*v.target = value
	return nil
}
