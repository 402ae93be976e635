package automaton

import (
	"bytes"
	"encoding/gob"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/licensecheck"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer/layertest"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func TestALoadedScannerEqualsACompiledOne(t *testing.T) {
	var saved bytes.Buffer
	testenv.Check(t, Compile(&saved))
	loaded := testenv.Must(Load(bytes.NewReader(saved.Bytes())))(t)
	compiled := testenv.Must(licensecheck.NewScanner(licensecheck.BuiltinLicenses()))(t)

	// This also fails if licensecheck gains a field that is not saved.
	if !reflect.DeepEqual(compiled, loaded) {
		t.Error("the scanners' fields differ")
	}

	// licensecheck's test data has each licence, and variants from real projects.
	module := layertest.ModuleDir(t, "github.com/google/licensecheck")
	files := testenv.Must(filepath.Glob(module + "/testdata/*.t*"))(t)
	if len(files) < 500 {
		t.Fatalf("found only %d texts", len(files))
	}
	for _, file := range files {
		text := testenv.Must(os.ReadFile(file))(t)
		if diff := cmp.Diff(compiled.Scan(text), loaded.Scan(text)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", file, diff)
		}
	}

	if _, err := Load(bytes.NewReader(saved.Bytes()[:saved.Len()-1])); err == nil {
		t.Error("a truncated automaton was loaded")
	}
}

func TestTheAutomatonOfAnotherVersionIsRefused(t *testing.T) {
	var saved bytes.Buffer
	testenv.Check(t, gob.NewEncoder(&saved).Encode(header{Version: "v0.0.1"}))
	if _, err := Load(&saved); err == nil {
		t.Error("it was loaded")
	}
}
