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
	"github.com/stocktake-k8s/stocktake/deploy/helm"
	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
)

// verdict is on one scan, or on a file that has none that can be read.
type verdict struct {
	File     string   `json:"file"`
	Scan     string   `json:"scan,omitempty"`
	Valid    bool     `json:"valid"`
	Problems []string `json:"problems,omitempty"`
	// Next holds the first fire times, to which a cluster adds up to a minute.
	Next []time.Time `json:"next,omitempty"`
}

func (a *app) validate() *cobra.Command {
	var (
		files, custom []string
		from          time.Time
	)
	command := &cobra.Command{
		Use:     "validate -f FILE",
		Short:   "Check NamespaceScans with no cluster, and print their next fire times",
		Example: "  kubectl sbom validate -f scans/\n  kustomize build . | kubectl sbom validate -f -",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			kinds, err := podspec.Compile([]podspec.Mapping{{Type: podspec.PodSpecSlice, Path: ".spec", Resources: custom}})
			if err != nil {
				return fmt.Errorf("--custom-kinds: %w", err)
			}
			var verdicts []verdict
			for _, given := range files {
				found, err := a.judge(command.Context(), given, kinds, cmp.Or(from, time.Now().Truncate(time.Minute)).UTC())
				if err != nil {
					return err
				}
				verdicts = append(verdicts, found...)
			}
			if err := a.printVerdicts(verdicts); err != nil || !slices.ContainsFunc(verdicts, func(v verdict) bool { return !v.Valid }) {
				return err
			}
			return exitNo
		},
	}
	command.Flags().StringArrayVarP(&files, "filename", "f", nil, "A YAML or JSON `file`, a directory with them at any depth, or - for standard input")
	command.Flags().StringSliceVar(&custom, "custom-kinds", nil, "The `resources` of the chart's workloadMappings, such as rollouts.argoproj.io/v1alpha1")
	command.Flags().TimeVar(&from, "from", time.Time{}, []string{time.RFC3339, time.DateOnly}, "When the last run ended, in place of now")
	_ = command.MarkFlagRequired("filename") // the flag exists
	return a.withOutput(command)
}

func (a *app) judge(ctx context.Context, given string, kinds podspec.Kinds, from time.Time) (verdicts []verdict, err error) {
	files := []string{given}
	if info, err := os.Stat(given); err == nil && info.IsDir() {
		if files, err = manifestsIn(given); err != nil {
			return nil, err
		}
	}
	for _, file := range files {
		objects, err := a.readObjects(ctx, file)
		if _, unreadable := errors.AsType[*fs.PathError](err); unreadable || ctx.Err() != nil {
			return nil, cmp.Or(ctx.Err(), err)
		} else if err != nil {
			verdicts = append(verdicts, verdict{File: file, Problems: []string{err.Error()}})
		}
		for _, object := range slices.DeleteFunc(objects, func(o manifest.Object) bool { return !o.IsScan() }) {
			plan, problems := object.Check(kinds)
			v := verdict{File: file, Scan: path.Join(object.Metadata.Namespace, object.Metadata.Name), Valid: plan != nil, Problems: problems}
			for next := from; plan != nil && !plan.Suspend && len(v.Next) < 3; v.Next = append(v.Next, next.UTC()) {
				next = plan.Schedule.Next(next)
			}
			verdicts = append(verdicts, v)
		}
	}
	if len(verdicts) == 0 {
		verdicts = append(verdicts, verdict{File: given, Problems: []string{"it holds no NamespaceScan"}})
	}
	return verdicts, nil
}

// manifestsIn passes over hidden directories, such as .git.
func manifestsIn(dir string) (files []string, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		} else if err == nil && !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name))) {
			files = append(files, filepath.Join(dir, name))
		}
		return err
	})
	return files, err
}

func (a *app) readObjects(ctx context.Context, name string) ([]manifest.Object, error) {
	if name == "-" { // through a pipe, which an interrupt can close
		in, out := io.Pipe()
		defer context.AfterFunc(ctx, func() { _ = out.CloseWithError(ctx.Err()) })()
		go func() {
			_, err := io.Copy(out, a.in)
			_ = out.CloseWithError(err)
		}()
		return manifest.Read(in)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return manifest.Read(file)
}

func (a *app) printVerdicts(verdicts []verdict) error {
	if a.structured() {
		return encode(a, verdicts)
	}
	var lines []string
	for _, v := range verdicts {
		var times []string
		for _, next := range v.Next {
			times = append(times, next.Format(time.RFC3339))
		}
		if v.Valid {
			lines = append(lines, fmt.Sprintf("%s is valid. Next runs: %s", v.Scan, cmp.Or(strings.Join(times, ", "), "none, since it is suspended")))
		} else {
			lines = append(lines, strings.TrimPrefix(v.Scan+" in "+v.File, " in ")+" is not valid:")
		}
		for _, problem := range v.Problems {
			lines = append(lines, "  "+strings.Join(strings.Fields(problem), " "))
		}
	}
	for _, line := range lines {
		if _, err := fmt.Fprintln(a.out, inventory.Printable(line)); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) crd() *cobra.Command {
	return &cobra.Command{
		Use:     "crd",
		Short:   "Print the CRDs",
		Example: "  kubectl sbom crd | kubectl apply --server-side -f -",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			files, err := fs.Glob(helm.CRDs, helm.CRDDir+"/*")
			for _, file := range files {
				data, _ := helm.CRDs.ReadFile(file) // it is built in
				_, failed := a.out.Write(data)
				err = errors.Join(err, failed)
			}
			return err
		},
	}
}
