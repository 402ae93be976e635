// Command images pushes each Go binary as a minimal non-root image, without a Docker daemon. Binaries with the same
// file name become one multi-platform image. The same binaries always give the same digests.
package main

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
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
	registry := pflag.String("registry", "", "the registry to push to, as host[:port][/path]")
	tag := pflag.String("tag", "", "the tag of every image")
	pflag.Parse()
	if *registry == "" || *tag == "" || pflag.NArg() == 0 {
		fmt.Fprintln(os.Stderr, "usage: images --registry REGISTRY --tag TAG PROGRAM...")
		os.Exit(2)
	}

	if err := pushAll(strings.TrimSuffix(*registry, "/"), *tag, pflag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func pushAll(registry, tag string, binaries []string) error {
	binariesByImage := map[string][]string{}
	for _, binary := range binaries {
		ref := fmt.Sprintf("%s/stocktake-%s:%s", registry, filepath.Base(binary), tag)
		binariesByImage[ref] = append(binariesByImage[ref], binary)
	}

	group, ctx := errgroup.WithContext(context.Background())
	group.SetLimit(runtime.NumCPU())
	for ref, binaries := range binariesByImage {
		group.Go(func() error {
			if err := push(ctx, ref, binaries); err != nil {
				return fmt.Errorf("%s: %w", ref, err)
			}
			fmt.Println(ref)
			return nil
		})
	}
	return group.Wait()
}

func push(ctx context.Context, ref string, binaries []string) error {
	tag, err := name.NewTag(ref, name.StrictValidation)
	if err != nil {
		return err
	}
	artifact, err := build(binaries)
	if err != nil {
		return err
	}
	return remote.Push(tag, artifact, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain))
}

// build returns an image for one binary, or an image index for binaries of several architectures.
func build(binaries []string) (remote.Taggable, error) {
	var manifests []mutate.IndexAddendum
	for _, binary := range binaries {
		arch, err := architectureOf(binary)
		if err != nil {
			return nil, err
		}
		image, err := ociimage.FromProgram(binary, arch)
		if err != nil {
			return nil, err
		}
		if len(binaries) == 1 {
			return image, nil
		}

		platform := &v1.Platform{OS: "linux", Architecture: arch}
		manifests = append(manifests, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	return mutate.AppendManifests(empty.Index, manifests...), nil
}

func architectureOf(binary string) (string, error) {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return "", err
	}
	for _, setting := range info.Settings {
		if setting.Key == "GOARCH" {
			return setting.Value, nil
		}
	}
	return "", fmt.Errorf("%s does not record its GOARCH", binary)
}
