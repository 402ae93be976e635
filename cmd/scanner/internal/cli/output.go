package cli

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	syftsbom "github.com/anchore/syft/syft/sbom"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/scan"
	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/storage/atomicfile"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// output is one SBOM to write.
type output struct {
	format kusari.ScanFormat
	// path is empty for standard output.
	path string
}

// parseOutputs pairs the values of --format with the values of --output.
func parseOutputs(formats, outputFlags []string) ([]output, error) {
	if len(formats) == 0 {
		formats = []string{string(kusari.FormatCycloneDX)}
	}
	outputs := make([]output, len(formats))
	for i, format := range formats {
		if !isFormat(format) {
			return nil, usageErrorf("--format is %q: use %s", format, sbom.Formats)
		}
		outputs[i].format = kusari.ScanFormat(format)
	}

	for _, value := range outputFlags {
		format, path, _ := strings.Cut(value, "=")
		i := slices.Index(formats, format)
		switch {
		case i >= 0 && path != "":
			outputs[i].path = path
		case isFormat(format):
			return nil, usageErrorf("--output is %q: give a path, and name that format in --format too", value)
		case len(formats) > 1 || len(outputFlags) > 1:
			return nil, usageErrorf("--output is %q: with several, write FORMAT=PATH", value)
		default:
			outputs[0].path = value
		}
	}

	if len(outputs) > 1 && slices.ContainsFunc(outputs, func(o output) bool { return o.path == "" }) {
		return nil, report.UsageError("with several formats, give --output FORMAT=PATH for each")
	}
	return outputs, nil
}

func isFormat(text string) bool { return sbom.Extension(kusari.ScanFormat(text)) != "" }

func (o output) write(document *syftsbom.SBOM) error {
	encode := func(w io.Writer) error {
		buffered := bufio.NewWriter(w)
		return errors.Join(scan.Encode(buffered, document, o.format), buffered.Flush())
	}
	if o.path == "" || o.path == "-" || o.path == "/dev/stdout" {
		return encode(os.Stdout)
	}

	// Write to a device or a pipe directly, because an atomic rename would replace it.
	if info, err := os.Stat(o.path); err == nil && !info.Mode().IsRegular() {
		file, err := os.OpenFile(o.path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(encode(file), file.Close())
	}

	if err := os.MkdirAll(filepath.Dir(o.path), 0o755); err != nil {
		return err
	}
	return atomicfile.Write(o.path, encode)
}
