package cli

import (
	"cmp"
	"io"
	"log"

	"github.com/anchore/syft/syft/sbom"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/record"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/storage/atomicfile"
)

// recordOutput is the scan record to write. It is the zero value if none is wanted.
type recordOutput struct {
	path     string
	recorder *record.Recorder
}

// recordOutput takes a nil task outside a Job.
func (o *options) recordOutput(jobTask *task.Task) recordOutput {
	switch {
	case jobTask != nil && jobTask.CatalogURL != "":
		return recordOutput{path: cmp.Or(o.record, task.RecordFile), recorder: &record.Recorder{Refs: jobTask.Image.Refs}}
	case o.record != "":
		return recordOutput{path: o.record, recorder: &record.Recorder{Refs: []string{o.image}}}
	}
	return recordOutput{}
}

// write only logs a failure, because the SBOM is useful without its record.
func (r recordOutput) write(document *sbom.SBOM, logger *log.Logger) {
	if r.recorder == nil {
		return
	}
	err := atomicfile.Write(r.path, func(w io.Writer) error { return r.recorder.Encode(w, document) })
	if err != nil {
		logger.Printf("The scan record was not written: %v", err)
	}
}
