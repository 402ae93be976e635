package app

import (
	"encoding/json"
	"errors"

	"github.com/spf13/pflag"
	strictjson "sigs.k8s.io/json"
)

// JSON is a flag for a setting with structure. The value given replaces the default whole, and an
// unknown key is an error.
func JSON[T any](target *T) pflag.Value { return jsonValue[T]{target} }

type jsonValue[T any] struct{ target *T }

func (jsonValue[T]) Type() string { return "json" }

func (v jsonValue[T]) String() string {
	data, _ := json.Marshal(v.target) // it was decoded from JSON, or written to be
	return string(data)
}

func (v jsonValue[T]) Set(text string) error {
	var value T
	unknown, err := strictjson.UnmarshalStrict([]byte(text), &value)
	if err = errors.Join(append(unknown, err)...); err == nil {
		*v.target = value
	}
	return err
}
