package sbom

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// maxElementBytes limits the memory that one package, file or relationship can use.
const maxElementBytes = 64 << 20

// stream reads a large JSON object one value at a time.
type stream struct {
	*json.Decoder
	// source enforces maxElementBytes. decode resets its limit for each value.
	source *io.LimitedReader
	values *valueCounter
}

// newStream returns a stream whose elements may each hold maxValues values, or any number if that is zero.
func newStream(r io.Reader, maxValues int) stream {
	values := &valueCounter{Reader: r, limit: maxValues}
	source := &io.LimitedReader{R: values, N: maxElementBytes}
	return stream{Decoder: json.NewDecoder(source), source: source, values: values}
}

// forEachField calls readValue with the key of each top-level field. readValue must consume the field's value.
func (s stream) forEachField(readValue func(key string) error) error {
	opening, err := s.Token()
	if err != nil {
		return unexpectedEOF(err)
	}
	if opening != json.Delim('{') {
		return errors.New("it is not a JSON object")
	}

	for s.More() {
		key, err := s.Token()
		if err == nil {
			err = readValue(key.(string))
		}
		// Reaching the limit looks like the end of the input, so check the limit before the error.
		if s.source.N <= 0 {
			return fmt.Errorf("an element of %.50q is over the limit of %d bytes", key, maxElementBytes)
		}
		if err != nil {
			return unexpectedEOF(err)
		}
	}
	return s.expectEnd()
}

// expectEnd consumes the closing brace, and checks that nothing follows it.
func (s stream) expectEnd() error {
	if _, err := s.Token(); err != nil {
		return unexpectedEOF(err)
	}
	if _, err := s.Token(); !errors.Is(err, io.EOF) {
		return errors.Join(errors.New("something follows the document"), err)
	}
	return nil
}

// unexpectedEOF replaces io.EOF with io.ErrUnexpectedEOF, and returns other errors unchanged.
func unexpectedEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// decode reads one value. A field with an unexpected JSON type is left empty, and the other fields are still read.
func (s stream) decode(value any) error {
	s.source.N, s.values.count = maxElementBytes, 0
	err := s.Decode(value)
	if typeErr, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && typeErr.Field != "" {
		return nil
	}
	return err
}

// forEachElement decodes the elements of an array one at a time. It treats null as an empty array.
func forEachElement[T any](s stream, visit func(*T)) error {
	opening, err := s.Token()
	if err != nil || opening == nil {
		return err
	}
	if opening != json.Delim('[') {
		return fmt.Errorf("it has %.50q in place of a list", fmt.Sprint(opening))
	}

	for s.More() {
		var element T
		if err := s.decode(&element); err != nil {
			return err
		}
		visit(&element)
	}
	_, err = s.Token()
	return err
}

// forEachValidElement is like forEachElement, but discards a value or an element that has an unexpected JSON type.
func forEachValidElement[T any](s stream, visit func(*T)) error {
	return s.forEachMember(func() error {
		var element T
		err := s.decode(&element)
		if err == nil {
			visit(&element)
		}
		if _, wrongType := errors.AsType[*json.UnmarshalTypeError](err); wrongType {
			return nil
		}
		return err
	})
}

// skipValue discards a value. It reads an array or an object one member at a time, to limit memory use.
func (s stream) skipValue() error {
	return s.forEachMember(func() error { return s.decode(&discard{}) })
}

// forEachMember calls readValue for each member of an array or an object. It discards any other value.
func (s stream) forEachMember(readValue func() error) error {
	opening, err := s.Token()
	if _, isContainer := opening.(json.Delim); !isContainer {
		return err
	}

	hasKeys := opening == json.Delim('{')
	for s.More() {
		if hasKeys {
			if _, err := s.Token(); err != nil {
				return err
			}
		}
		if err := readValue(); err != nil {
			return err
		}
	}
	_, err = s.Token()
	return err
}

// discard accepts any JSON value, and stores nothing.
type discard struct{}

func (*discard) UnmarshalJSON([]byte) error { return nil }
