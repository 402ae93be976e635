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

const natsDockerfile = `FROM scratch
COPY nats /
ENTRYPOINT ["/nats", "--jetstream", "--store_dir=/data"]
`

// startNATS runs NATS in a container if Docker is available, and otherwise in this process.
// STOCKTAKE_RUN_NATS overrides that choice.
func startNATS(ctx context.Context, dir string) (url string, stop func() error, err error) {
	mode := os.Getenv("STOCKTAKE_RUN_NATS")
	if mode == "" {
		mode = defaultNATSMode(ctx)
	}

	switch mode {
	case "docker":
		log.Print("starting NATS in a container")
		return startContainerNATS(ctx, filepath.Join(dir, "image"))
	case "embedded":
		log.Print("starting an embedded NATS")
		return startEmbeddedNATS()
	default:
		return "", nil, fmt.Errorf("STOCKTAKE_RUN_NATS is %q: use embedded or docker", mode)
	}
}

func defaultNATSMode(ctx context.Context) string {
	if err := exec.CommandContext(ctx, "docker", "info").Run(); err != nil {
		return "embedded"
	}
	return "docker"
}

func startEmbeddedNATS() (url string, stop func() error, err error) {
	dataDir, err := os.MkdirTemp("", "stocktake-nats")
	if err != nil {
		return "", nil, err
	}

	server, err := natsd.Start(dataDir)
	stop = func() error {
		server.Stop()
		return os.RemoveAll(dataDir)
	}
	return server.URL(), stop, err
}

// startContainerNATS builds its image in buildDir, and pulls nothing from a registry.
func startContainerNATS(ctx context.Context, buildDir string) (url string, stop func() error, err error) {
	if err := writeBuildContext(ctx, buildDir); err != nil {
		return "", nil, err
	}
	// Ryuk, the reaper of Testcontainers, would have to be pulled. The stop function removes the container instead.
	if err := os.Setenv("TESTCONTAINERS_RYUK_DISABLED", "true"); err != nil {
		return "", nil, err
	}

	port := network.MustParsePort("4222/tcp")
	nats, err := testcontainers.Run(ctx, "",
		testcontainers.WithDockerfile(testcontainers.FromDockerfile{Context: buildDir}),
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

// writeBuildContext compiles the NATS server that the chart runs into dir, and adds a Dockerfile.
func writeBuildContext(ctx context.Context, dir string) error {
	build := exec.CommandContext(ctx, "go", "build",
		"-ldflags", "-s -w",
		"-o", filepath.Join(dir, "nats"),
		"github.com/nats-io/nats-server/v2",
	)
	build.Env = append(os.Environ(), "GOOS=linux", "CGO_ENABLED=0")
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "Dockerfile"), []byte(natsDockerfile), 0o644)
}
