// Package task defines the instructions that the dispatcher gives to a Job's containers, cmd/scanner and
// cmd/transfer. The containers answer through package report.
//
// The dispatcher stores the Task in an annotation of the pod, and the downward API exposes the annotation as an
// environment variable. Unlike a literal value, that does not expand $(VARIABLE) in text that a user wrote.
package task

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// The pod annotation and the environment variable that hold the encoded Task.
const (
	Annotation = "stocktake.dev/task"
	EnvVar     = "STOCKTAKE_TASK"
)

// VaultEnvVar holds the output's Vault secret as a JSON object. The injector add-on sets it.
const VaultEnvVar = "STOCKTAKE_VAULT_SECRET"

// Paths in a Job's pod.
const (
	// OutDir is where the scanner leaves its SBOM.
	OutDir = "/workdir/out"
	// TarballFile is where the image is saved for a custom scanner.
	TarballFile = "/workdir/image.tar"
	// PullReportFile holds the report of the container that pulled the image. A custom scanner cannot access it.
	PullReportFile = "/pulled/report.json"
	// VolumeDir is where the output's PVC is mounted.
	VolumeDir = "/pvc-output"
	// DockerConfigDir holds the config.json of an OCI output.
	DockerConfigDir = "/docker-config"
	// CatalogDir holds the Job's token for the catalog and the catalog's certificate, under the names that package
	// catalogupload gives. Only the upload container mounts it.
	CatalogDir = "/catalog-upload"
	// CacheTokenDir is like CatalogDir, with the token for the cache. The container that uses the registry mounts it.
	CacheTokenDir = "/catalog-cache"
	// RecordFile is where the built-in scanner leaves its scan record for the catalog. A custom scanner cannot
	// access it.
	RecordFile = "/pulled/record.syft.json"
	// CredentialsFile holds the image's pull credentials as a keyring.Keyring. It is absent if there are none.
	// The path stays, because a scan may pin the scanner image of an older release.
	CredentialsFile = "/pull-logins/logins.json"
)

// Task describes one attempt to scan one image. It contains no credentials.
type Task struct {
	Owner      output.Owner `json:"owner"`
	Run        int64        `json:"run"`
	Attempt    int32        `json:"attempt"`
	ConfigHash string       `json:"configHash"`
	// Scanner identifies the built-in scanner. It is empty for a custom scanner.
	Scanner    string             `json:"scanner,omitempty"`
	Key        string             `json:"key"`
	Image      imageref.Source    `json:"image"`
	Format     kusari.ScanFormat  `json:"format"`
	Output     output.Destination `json:"output"`
	Registries registries.Config  `json:"registries,omitzero"`
	// CatalogURL is where the SBOM is sent to be searched. It is empty if the catalog is disabled or was down.
	CatalogURL string `json:"catalog,omitempty"`
	// Previous is the SBOM that the same output already holds for this image, if one is known.
	Previous *stocktake.SBOM `json:"previous,omitempty"`
	// Check is true for a Job that scans nothing. It confirms that Previous is still stored and, for an image
	// without a digest, that the tag has not moved.
	Check bool `json:"check,omitempty"`
	// Copy is true for a check whose only purpose is to give Previous to the catalog. It looks up no tag.
	Copy bool `json:"copy,omitempty"`
	// Requested is true in a run that a user asked for, or if Previous was stored with other settings. Previous is
	// then kept only if it can be read back.
	Requested bool `json:"requested,omitempty"`
	// Clouds lists the clouds whose registries are accessed with the pod's workload identity.
	Clouds []registries.Cloud `json:"clouds,omitempty"`
	// CredentialWarnings say which credentials were unavailable. They are shown if the pull is denied.
	CredentialWarnings []string `json:"hints,omitempty"`
	// ScratchBytes is how much disk space a container may fill.
	ScratchBytes int64 `json:"scratch,omitempty"`
	// NextMemoryLimit is the limit to try if this Job runs out of memory. It is zero at the maximum.
	NextMemoryLimit int64 `json:"nextMemory,omitempty"`
}

// UsesRegistry reports whether the Job pulls its image or looks up its tag.
func (t *Task) UsesRegistry() bool { return !t.Check || (t.Image.Digest == "" && !t.Copy) }

// Repositories lists every repository that the image may be pulled from, including mirrors.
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
	data, _ := json.Marshal(t) // Encoding strings and numbers cannot fail.
	return string(data)
}

// Decode is the inverse of Encode.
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

// DigestPath returns the name under which the output stores the SBOM of the pulled manifest.
func (t *Task) DigestPath(manifestDigest string) string {
	return t.Output.DigestPath(t.Owner, manifestDigest, t.Format)
}

// Location returns where a Job stored its SBOM. It follows from the task, so a report cannot point to another scan's
// SBOM in an output.
func (t *Task) Location(manifestDigest string, stored *report.Stored) string {
	switch {
	case stored.Kept && t.Previous != nil:
		return t.Previous.Location
	case t.Output.Type == kusari.OutputCatalog:
		return output.CatalogLocation(stored.Checksum, t.Format)
	case stored.Revision:
		return t.Output.Location(t.Output.RevisionPath(t.Owner, manifestDigest, stored.Checksum, t.Format))
	}
	return t.Output.Location(t.DigestPath(manifestDigest))
}

// OutFile returns the name of the file in OutDir that the scanner is told to write.
func (t *Task) OutFile() string { return output.FileName(t.Image.Refs[0], t.Format) }
