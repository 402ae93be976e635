package sbom

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// maxElement bounds the memory that one package, file or relationship can take.
const maxElement = 64 << 20

// stream reads a JSON object whose bulk is in lists.
type stream struct {
	*json.Decoder
	source *io.LimitedReader
}

func newStream(r io.Reader) stream {
	source := &io.LimitedReader{R: r, N: maxElement}
	return stream{json.NewDecoder(source), source}
}

// fields calls read for each top-level field, which read must consume.
func (s stream) fields(read func(key string) error) error {
	if token, err := s.Token(); err != nil {
		return cutShort(err)
	} else if token != json.Delim('{') {
		return errors.New("it is not a JSON object")
	}
	for s.More() {
		key, err := s.Token()
		if err == nil {
			err = read(key.(string))
		}
		if s.source.N <= 0 {
			return fmt.Errorf("an element of %.50q is over the limit of %d bytes", key, maxElement)
		} else if err != nil {
			return cutShort(err)
		}
	}
	if _, err := s.Token(); err != nil {
		return cutShort(err)
	} else if _, err := s.Token(); !errors.Is(err, io.EOF) {
		return errors.Join(errors.New("something follows the document"), err)
	}
	return nil
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// decode reads one value. A field of an unexpected shape is left empty, and the rest is still read.
func (s stream) decode(value any) error {
	s.source.N = maxElement
	err := s.Decode(value)
	if shape, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && shape.Field != "" {
		return nil
	}
	return err
}

// each reads a list, or null.
func each[T any](s stream, visit func(*T)) error {
	if token, err := s.Token(); err != nil || token == nil {
		return err
	} else if token != json.Delim('[') {
		return fmt.Errorf("it has %.50q in place of a list", fmt.Sprint(token))
	}
	for s.More() {
		var element T
		if err := s.decode(&element); err != nil {
			return err
		}
		visit(&element)
	}
	_, err := s.Token()
	return err
}

type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error { return nil }

// skip passes over a value, one of its members at a time.
func (s stream) skip() error {
	token, err := s.Token()
	if _, nested := token.(json.Delim); !nested {
		return err
	}
	for err == nil && s.More() {
		if token == json.Delim('{') {
			_, err = s.Token()
		}
		if err == nil {
			err = s.decode(&ignored{})
		}
	}
	if err == nil {
		_, err = s.Token()
	}
	return err
}
