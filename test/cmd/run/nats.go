package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/wait"

	"github.com/stocktake-k8s/stocktake/internal/testenv/natsd"
)

// startNATS uses a container where Docker runs. STOCKTAKE_RUN_NATS=embedded or docker chooses.
func startNATS(ctx context.Context, dir string) (url string, stop func() error, err error) {
	switch choice := os.Getenv("STOCKTAKE_RUN_NATS"); {
	case choice == "docker", choice == "" && exec.CommandContext(ctx, "docker", "info").Run() == nil:
		log.Print("starting NATS in a container")
		return containerNATS(ctx, filepath.Join(dir, "image"))
	case choice != "" && choice != "embedded":
		return "", nil, fmt.Errorf("STOCKTAKE_RUN_NATS is %q: use embedded or docker", choice)
	}
	log.Print("starting an embedded NATS")
	store, err := os.MkdirTemp("", "stocktake-nats")
	if err != nil {
		return "", nil, err
	}
	server, err := natsd.Start(store)
	return server.URL(), func() error { server.Stop(); return os.RemoveAll(store) }, err
}

// containerNATS builds its image from the server that the chart runs, so that nothing is pulled.
func containerNATS(ctx context.Context, dir string) (url string, stop func() error, err error) {
	build := exec.CommandContext(ctx, "go", "build", "-ldflags", "-s -w", "-o", filepath.Join(dir, "nats"), "github.com/nats-io/nats-server/v2")
	build.Env, build.Stderr = append(os.Environ(), "GOOS=linux", "CGO_ENABLED=0"), os.Stderr
	if err := errors.Join(
		build.Run(),
		os.WriteFile(filepath.Join(dir, "Dockerfile"), []byte("FROM scratch\nCOPY nats /\nENTRYPOINT [\"/nats\", \"--jetstream\", \"--store_dir=/data\"]\n"), 0o644),
		os.Setenv("TESTCONTAINERS_RYUK_DISABLED", "true"), // it is an image to pull, and stop does its work
	); err != nil {
		return "", nil, err
	}
	port := network.MustParsePort("4222/tcp")
	nats, err := testcontainers.Run(ctx, "",
		testcontainers.WithDockerfile(testcontainers.FromDockerfile{Context: dir}),
		testcontainers.WithExposedPorts(port.String()),
		testcontainers.WithHostConfigModifier(func(host *container.HostConfig) {
			host.PortBindings = network.PortMap{port: {{HostIP: netip.MustParseAddr("127.0.0.1")}}}
		}),
		testcontainers.WithWaitStrategy(wait.ForLog("Server is ready")),
	)
	stop = func() error { return testcontainers.TerminateContainer(nats) }
	if err == nil {
		url, err = nats.PortEndpoint(ctx, port.String(), "nats")
	}
	if err != nil {
		return "", nil, errors.Join(fmt.Errorf("starting the container: %w", err), stop())
	}
	return url, stop, nil
}
