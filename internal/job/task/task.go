// Package task is what the dispatcher tells a Job's containers. It travels as an annotation of the
// pod, and reaches them through the downward API, which expands no $(VARIABLE) in users' text.
package task

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// Where a task is found.
const (
	Annotation = "stocktake.dev/task"
	EnvVar     = "STOCKTAKE_TASK"
)

// VaultEnvVar holds, as a JSON object, what the injector has read in Vault for the output.
const VaultEnvVar = "STOCKTAKE_VAULT_SECRET"

// The layout of a Job's pod.
const (
	// OutDir is where the scanner leaves its SBOM.
	OutDir = "/workdir/out"
	// TarballFile is the image, as a user's scanner reads it.
	TarballFile = "/workdir/image.tar"
	// PullReportFile holds the report of the container that pulled. A user's scanner cannot reach it.
	PullReportFile = "/pulled/report.json"
	// VolumeDir is where a claim is mounted.
	VolumeDir = "/pvc-output"
	// DockerConfigDir holds the config.json of an OCI output.
	DockerConfigDir = "/docker-config"
	// CredentialsFile holds a keyring of the logins that apply to the image, if any do.
	CredentialsFile = "/pull-logins/logins.json"
)

// Task is one attempt at one image. It holds no credential.
type Task struct {
	Owner      output.Owner `json:"owner"`
	Run        int64        `json:"run"`
	Attempt    int32        `json:"attempt"`
	ConfigHash string       `json:"configHash"`
	// Scanner identifies the built-in scanner, if that runs.
	Scanner    string             `json:"scanner,omitempty"`
	Key        string             `json:"key"`
	Image      imageref.Source    `json:"image"`
	Format     kusari.ScanFormat  `json:"format"`
	Output     output.Destination `json:"output"`
	Registries registries.Config  `json:"registries,omitzero"`
	// Clouds are those whose registries are shown the pod's identity.
	Clouds []registries.Cloud `json:"clouds,omitempty"`
	// CredentialWarnings say which credentials could not be had, in case the pull is refused.
	CredentialWarnings []string `json:"hints,omitempty"`
	// ScratchBytes is the bytes of disk that a container may fill.
	ScratchBytes int64 `json:"scratch,omitempty"`
	// NextMemoryLimit is the limit to try if this Job runs out of memory. It is zero when there is no more.
	NextMemoryLimit int64 `json:"nextMemory,omitempty"`
}

// Repositories lists every place that the image may be asked for, mirrors included.
func (t *Task) Repositories() (repositories []string) {
	for _, text := range slices.Concat(t.Image.Refs, t.Image.Aliases) {
		if ref, err := imageref.Parse(text); err == nil {
			repositories = append(repositories, t.Registries.PullRepositories(ref.Repository)...)
		}
	}
	slices.Sort(repositories)
	return slices.Compact(repositories)
}

// Encode returns the annotation's value.
func (t *Task) Encode() string {
	data, _ := json.Marshal(t) // strings and numbers always encode
	return string(data)
}

// Decode reverses Encode.
func Decode(text string) (*Task, error) {
	var t Task
	if err := json.Unmarshal([]byte(text), &t); err != nil {
		return nil, fmt.Errorf("reading the task: %w", err)
	}
	if len(t.Image.Refs) == 0 {
		return nil, errors.New("the task names no image")
	}
	return &t, nil
}

// FromEnv returns the task of the Job that this process runs in, or nil outside one.
func FromEnv() (*Task, error) {
	text := os.Getenv(EnvVar)
	if text == "" {
		return nil, nil
	}
	return Decode(text)
}

// DigestPath is where the SBOM of the pulled manifest belongs.
func (t *Task) DigestPath(manifestDigest string) string {
	return t.Output.DigestPath(t.Owner, manifestDigest, t.Format)
}

// OutFile is the name in OutDir that the scanner is told to write.
func (t *Task) OutFile() string { return output.FileName(t.Image.Refs[0], t.Format) }
