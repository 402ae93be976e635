// Command images pushes each program as a minimal non-root image, with no Docker daemon. The same
// programs give the same digests.
package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/stocktake-k8s/stocktake/internal/ociimage"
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
	for _, program := range pflag.Args() {
		target := fmt.Sprintf("%s/stocktake-%s:%s", strings.TrimSuffix(*registry, "/"), filepath.Base(program), *tag)
		group.Go(func() error {
			if err := push(ctx, program, target); err != nil {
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

func push(ctx context.Context, program, target string) error {
	tag, err := name.NewTag(target, name.StrictValidation)
	if err != nil {
		return err
	}
	image, err := ociimage.FromProgram(program, runtime.GOARCH)
	if err != nil {
		return err
	}
	if err := remote.Write(tag, image, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return err
	}
	fmt.Println(target)
	return nil
}
