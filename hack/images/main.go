// Command images pushes each program as a minimal non-root image, with no Docker daemon. The same
// programs give the same digests.
package main

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/stocktake-k8s/stocktake/internal/registry/ociimage"
)

func main() {
	registry := pflag.String("registry", "", "where to push, as host[:port][/path]")
	tag := pflag.String("tag", "", "the images' tag")
	pflag.Parse()
	if *registry == "" || *tag == "" || pflag.NArg() == 0 {
		fmt.Fprintln(os.Stderr, "usage: images --registry REGISTRY --tag TAG PROGRAM...")
		os.Exit(2)
	}
	group, ctx := errgroup.WithContext(context.Background())
	group.SetLimit(runtime.NumCPU())
	builds := map[string][]string{}
	for _, program := range pflag.Args() {
		builds[filepath.Base(program)] = append(builds[filepath.Base(program)], program)
	}
	for name, programs := range builds {
		target := fmt.Sprintf("%s/stocktake-%s:%s", strings.TrimSuffix(*registry, "/"), name, *tag)
		group.Go(func() error {
			if err := push(ctx, programs, target); err != nil {
				return fmt.Errorf("%s: %w", target, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

// assemble returns the image of one build, or an index of several architectures'.
func assemble(programs []string) (remote.Taggable, error) {
	var entries []mutate.IndexAddendum
	for _, program := range programs {
		build, err := buildinfo.ReadFile(program)
		if err != nil {
			return nil, err
		}
		arch := build.Settings[slices.IndexFunc(build.Settings, func(s debug.BuildSetting) bool { return s.Key == "GOARCH" })].Value
		image, err := ociimage.FromProgram(program, arch)
		if err != nil || len(programs) == 1 {
			return image, err
		}
		entries = append(entries, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}}})
	}
	return mutate.AppendManifests(empty.Index, entries...), nil
}

func push(ctx context.Context, programs []string, target string) error {
	tag, err := name.NewTag(target, name.StrictValidation)
	if err != nil {
		return err
	}
	image, err := assemble(programs)
	if err != nil {
		return err
	}
	if err := remote.Push(tag, image, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return err
	}
	fmt.Println(target)
	return nil
}
