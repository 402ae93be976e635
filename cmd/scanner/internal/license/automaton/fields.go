package automaton

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/google/licensecheck"
)

// phrase is the IDs of two words.
type phrase [2]int32

// scannerFields points to the private fields of a licensecheck.Scanner that hold its compiled patterns.
type scannerFields struct {
	// licenses is indexed by the automaton's final states.
	licenses    *[]licensecheck.License
	words       *[]string
	wordIDs     *map[string]int32
	starts      *map[phrase]struct{}
	transitions *[]int32
}

// fieldsOf fails if licensecheck has renamed a field or changed its type.
func fieldsOf(scanner *licensecheck.Scanner) (fields scannerFields, err error) {
	err = errors.Join(
		point(&fields.licenses, scanner, "licenses"),
		point(&fields.words, scanner, "re.dict.list"),
		point(&fields.wordIDs, scanner, "re.dict.dict"),
		point(&fields.starts, scanner, "re.start"),
		point(&fields.transitions, scanner, "re.dfa"),
	)
	return fields, err
}

// point sets a pointer to the field at a dotted path.
func point[T any](pointer **T, scanner *licensecheck.Scanner, path string) error {
	field := reflect.ValueOf(scanner)
	for name := range strings.SplitSeq(path, ".") {
		if field = reflect.Indirect(field); field.Kind() != reflect.Struct {
			return fmt.Errorf("licensecheck.Scanner has no field %s", path)
		}
		field = field.FieldByName(name)
	}
	if !field.IsValid() || !sameLayout(field.Type(), reflect.TypeFor[T]()) {
		return fmt.Errorf("licensecheck.Scanner has no field %s like %s", path, reflect.TypeFor[T]())
	}
	*pointer = (*T)(field.Addr().UnsafePointer())
	return nil
}

// sameLayout reports whether two types differ only in their names.
func sameLayout(a, b reflect.Type) bool {
	if a.Kind() != b.Kind() || a.Size() != b.Size() {
		return false
	}
	switch a.Kind() {
	case reflect.Map:
		return sameLayout(a.Key(), b.Key()) && sameLayout(a.Elem(), b.Elem())
	case reflect.Slice, reflect.Array:
		return sameLayout(a.Elem(), b.Elem())
	default:
		return a.ConvertibleTo(b)
	}
}
