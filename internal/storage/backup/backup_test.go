package backup

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func sample(t *testing.T) []byte {
	t.Helper()
	var out bytes.Buffer
	w := testenv.Must(NewWriter(&out, time.Unix(0, 0)))(t)
	testenv.Check(t, w.Add(SBOMDir+"a", 4, strings.NewReader("sbom")))
	w.Skip(Skipped{Name: SBOMDir + "b", Cause: "it is damaged"})
	testenv.Check(t, w.Finish())
	return out.Bytes()
}

func TestABackupIsRefusedIfItIsCutOrChangedAtAnyByte(t *testing.T) {
	whole := sample(t)
	if summary := testenv.Must(Verify(bytes.NewReader(whole)))(t); summary.SBOMs != 1 || len(summary.Skipped) != 1 {
		t.Fatalf("it holds %s, want one SBOM and one skipped", summary)
	}

	for i := range whole {
		changed := slices.Clone(whole)
		changed[i] ^= 1
		for damage, data := range map[string][]byte{"cut": whole[:i], "changed": changed} {
			if _, err := Verify(bytes.NewReader(data)); !errors.Is(err, ErrInvalid) {
				t.Fatalf("%s at byte %d: got %v, want ErrInvalid", damage, i, err)
			}
		}
	}
}

func TestABackupOfTheFirstVersionIsRead(t *testing.T) {
	var out bytes.Buffer
	w := &Writer{out: &out, hash: sha256.New()}
	w.archive = tar.NewWriter(io.MultiWriter(&out, w.hash))
	testenv.Check(t, w.Add("stocktake-backup", 1, strings.NewReader("1")))
	testenv.Check(t, w.Add("sboms/a", 4, strings.NewReader("sbom")))
	testenv.Check(t, w.Finish())
	if summary := testenv.Must(Verify(&out))(t); summary.SBOMs != 1 {
		t.Errorf("it holds %s, want one SBOM", summary)
	}
}

func TestANewerFormatIsNamed(t *testing.T) {
	const tarHeaderSize = 512
	newer := sample(t)
	newer[tarHeaderSize] = '9'
	if _, err := Verify(bytes.NewReader(newer)); err == nil || !strings.Contains(err.Error(), `version is "9"`) {
		t.Errorf("got %v, want an error that names the version", err)
	}
}
