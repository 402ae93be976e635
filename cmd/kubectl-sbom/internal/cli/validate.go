package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/manifest"
	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
)

// nextRunCount is how many scheduled runs are printed for a valid scan.
const nextRunCount = 3

var manifestExtensions = []string{".yaml", ".yml", ".json"}

// validationResult describes one scan, or a file from which no scan could be read.
type validationResult struct {
	File     string   `json:"file"`
	Scan     string   `json:"scan,omitempty"`
	Valid    bool     `json:"valid"`
	Problems []string `json:"problems,omitempty"`
	// Next holds the next scheduled runs. In a cluster, each starts up to a minute later because of jitter.
	Next []time.Time `json:"next,omitempty"`
}

type validateOptions struct {
	paths       []string
	customKinds []string
	from        time.Time
}

func (a *app) newValidateCommand() *cobra.Command {
	var opts validateOptions
	command := &cobra.Command{
		Use:   "validate -f FILE",
		Short: "Check NamespaceScans without a cluster, and print their next scheduled runs",
		Example: `  kubectl sbom validate -f scans/
  kustomize build . | kubectl sbom validate -f -`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return a.runValidate(command.Context(), opts) },
	}

	flags := command.Flags()
	flags.StringArrayVarP(&opts.paths, "filename", "f", nil,
		"A YAML or JSON `file`, a directory to search recursively, or - for standard input")
	flags.StringSliceVar(&opts.customKinds, "custom-kinds", nil,
		"The `resources` of the chart's workloadMappings, such as rollouts.argoproj.io/v1alpha1")
	flags.TimeVar(&opts.from, "from", time.Time{}, []string{time.RFC3339, time.DateOnly},
		"When the last run ended; the default is now")
	_ = command.MarkFlagRequired("filename") // fails only for an unknown flag
	a.addOutputFlag(command)
	return command
}

func (a *app) runValidate(ctx context.Context, opts validateOptions) error {
	// Validation needs only the names of the custom kinds, so any path will do.
	mapping := podspec.Mapping{Type: podspec.PodSpecSlice, Path: ".spec", Resources: opts.customKinds}
	kinds, err := podspec.Compile([]podspec.Mapping{mapping})
	if err != nil {
		return fmt.Errorf("--custom-kinds: %w", err)
	}
	v := validator{stdin: a.stdin, kinds: kinds, from: cmp.Or(opts.from, time.Now().Truncate(time.Minute)).UTC()}

	var results []validationResult
	for _, name := range opts.paths {
		pathResults, err := v.validatePath(ctx, name)
		if err != nil {
			return err
		}
		results = append(results, pathResults...)
	}

	if err := a.printValidationResults(results); err != nil {
		return err
	}
	if slices.ContainsFunc(results, func(result validationResult) bool { return !result.Valid }) {
		return exitNo
	}
	return nil
}

type validator struct {
	stdin io.Reader
	kinds podspec.Kinds
	// from is the time after which the next runs are calculated.
	from time.Time
}

// validatePath validates a file, a directory or "-". It returns at least one result, or an error.
func (v validator) validatePath(ctx context.Context, name string) ([]validationResult, error) {
	files, err := manifestFiles(name)
	if err != nil {
		return nil, err
	}

	var results []validationResult
	for _, file := range files {
		fileResults, err := v.validateFile(ctx, file)
		if err != nil {
			return nil, err
		}
		results = append(results, fileResults...)
	}
	if len(results) == 0 {
		return []validationResult{{File: name, Problems: []string{"it holds no NamespaceScan"}}}, nil
	}
	return results, nil
}

// validateFile returns an error if the file cannot be read. A syntax error is a result.
func (v validator) validateFile(ctx context.Context, file string) ([]validationResult, error) {
	objects, err := v.readObjects(ctx, file)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, err
	}

	var results []validationResult
	if err != nil {
		results = append(results, validationResult{File: file, Problems: []string{err.Error()}})
	}
	for _, object := range objects {
		if object.LooksLikeScan() {
			results = append(results, v.validateScan(file, object))
		}
	}
	return results, nil
}

func (v validator) validateScan(file string, object manifest.Object) validationResult {
	spec, problems := object.Validate(v.kinds)
	result := validationResult{
		File:     file,
		Scan:     path.Join(object.Metadata.Namespace, object.Metadata.Name),
		Valid:    spec != nil,
		Problems: problems,
	}
	if spec == nil || spec.Suspend {
		return result
	}

	next := v.from
	for range nextRunCount {
		next = spec.Schedule.Next(next)
		result.Next = append(result.Next, next.UTC())
	}
	return result
}

func (v validator) readObjects(ctx context.Context, name string) ([]manifest.Object, error) {
	input, err := openInput(ctx, name, v.stdin)
	if err != nil {
		return nil, err
	}
	defer input.Close()
	return manifest.Read(input)
}

// manifestFiles returns the manifests below a directory, and skips hidden directories such as .git.
// If name is not a directory, it returns name itself.
func manifestFiles(name string) ([]string, error) {
	if !isDir(name) {
		return []string{name}, nil
	}

	var files []string
	err := fs.WalkDir(os.DirFS(name), ".", func(relative string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && relative != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case !entry.IsDir() && slices.Contains(manifestExtensions, strings.ToLower(path.Ext(relative))):
			files = append(files, filepath.Join(name, relative))
		}
		return nil
	})
	return files, err
}

func isDir(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

func (a *app) printValidationResults(results []validationResult) error {
	if a.format.isStructured() {
		return a.printStructured(results)
	}

	for _, result := range results {
		if err := a.printLine(result.headline()); err != nil {
			return err
		}
		for _, problem := range result.Problems {
			if err := a.printLine("  " + collapseSpaces(problem)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r validationResult) headline() string {
	switch {
	case !r.Valid && r.Scan == "":
		return r.File + " is not valid:"
	case !r.Valid:
		return r.Scan + " in " + r.File + " is not valid:"
	case len(r.Next) == 0:
		return r.Scan + " is valid. Next runs: none, since it is suspended"
	}

	var times []string
	for _, next := range r.Next {
		times = append(times, next.Format(time.RFC3339))
	}
	return r.Scan + " is valid. Next runs: " + strings.Join(times, ", ")
}
