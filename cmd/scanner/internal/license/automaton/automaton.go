// Package automaton moves the compilation of licensecheck's patterns, which takes a second, from each scan to the
// build. `go generate` saves the compiled automaton in the directory built, which the program embeds.
package automaton

import (
	"bufio"
	"embed"
	"encoding/gob"
	"fmt"
	"io"
	"maps"
	"runtime/debug"
	"slices"
	"unsafe"

	"github.com/google/licensecheck"
)

//go:generate go run generate.go

// File is where the generator writes the automaton, relative to this package.
const File = "built/licenses.bin"

//go:embed built
var built embed.FS

// header is the gob-encoded start of the file. The transitions follow as little-endian numbers, which is the byte
// order of every supported platform. It has no maps, so that the same patterns always give the same file.
type header struct {
	// Version is licensecheck's, since another version may have other patterns.
	Version     string
	Words       []string
	Starts      []phrase
	Transitions int
}

// Embedded returns the scanner that the build has compiled. It fails in a program that was built without
// `go generate`, as by `go install`.
func Embedded() (*licensecheck.Scanner, error) {
	file, err := built.Open(File)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Load(file)
}

// Compile writes the automaton of licensecheck's built-in licences.
func Compile(w io.Writer) error {
	scanner, err := licensecheck.NewScanner(licensecheck.BuiltinLicenses())
	if err != nil {
		return err
	}
	fields, err := fieldsOf(scanner)
	if err != nil {
		return err
	}

	byWords := func(a, b phrase) int { return slices.Compare(a[:], b[:]) }
	err = gob.NewEncoder(w).Encode(header{
		Version:     licensecheckVersion(),
		Words:       *fields.words,
		Starts:      slices.SortedFunc(maps.Keys(*fields.starts), byWords),
		Transitions: len(*fields.transitions),
	})
	if err != nil {
		return err
	}
	_, err = w.Write(asBytes(*fields.transitions))
	return err
}

// Load returns a scanner that gives the same results as licensecheck.Scan, from what Compile wrote.
func Load(r io.Reader) (*licensecheck.Scanner, error) {
	// Given a buffered reader, gob reads no further than the header.
	buffered := bufio.NewReader(r)
	var saved header
	if err := gob.NewDecoder(buffered).Decode(&saved); err != nil {
		return nil, err
	}
	if saved.Version != licensecheckVersion() {
		return nil, fmt.Errorf("the automaton is from licensecheck %s", saved.Version)
	}

	scanner, fields, err := emptyScanner()
	if err != nil {
		return nil, err
	}
	*fields.words = saved.Words
	*fields.wordIDs = make(map[string]int32, len(saved.Words))
	for id, word := range saved.Words {
		(*fields.wordIDs)[word] = int32(id)
	}
	clear(*fields.starts)
	for _, start := range saved.Starts {
		(*fields.starts)[start] = struct{}{}
	}
	*fields.transitions = make([]int32, saved.Transitions)
	_, err = io.ReadFull(buffered, asBytes(*fields.transitions))
	return scanner, err
}

// emptyScanner returns a scanner that lists the built-in licences and their URLs, but has not compiled their patterns.
func emptyScanner() (*licensecheck.Scanner, scannerFields, error) {
	var withPattern []licensecheck.License
	// NewScanner needs one pattern.
	uncompiled := []licensecheck.License{{LRE: "any pattern"}}
	for _, license := range licensecheck.BuiltinLicenses() {
		if license.LRE != "" {
			withPattern = append(withPattern, license)
		}
		license.LRE = ""
		uncompiled = append(uncompiled, license)
	}

	scanner, err := licensecheck.NewScanner(uncompiled)
	if err != nil {
		return nil, scannerFields{}, err
	}
	fields, err := fieldsOf(scanner)
	if err == nil {
		*fields.licenses = withPattern
	}
	return scanner, fields, err
}

func asBytes(numbers []int32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(numbers))), 4*len(numbers))
}

func licensecheckVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == "github.com/google/licensecheck" {
				return module.Version
			}
		}
	}
	return "unknown"
}
