package harness

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// Chart returns the directory of the Helm chart.
func Chart() string { return filepath.Join(testenv.Root(), "deploy", "helm", "stocktake") }

// Run runs a program that hack/tools.sh has installed, and returns its standard output.
func Run(program string, args ...string) ([]byte, error) {
	path, err := testenv.Tool(program)
	if err != nil {
		return nil, err
	}
	var stderr bytes.Buffer
	command := exec.Command(path, args...)
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		return out, fmt.Errorf("%s %v: %w: %s", program, args, err, stderr.Bytes())
	}
	return out, nil
}

// AwaitCRDs waits until every CRD is established, passing flags to kubectl. It retries, because `kubectl wait` fails
// on a CRD that has no conditions yet.
func AwaitCRDs(flags ...string) error {
	args := append(flags, "wait", "--for=condition=Established", "customresourcedefinitions", "--all", "--timeout=10s")
	return testenv.Poll(testenv.Timeout, func() error {
		_, err := Run("kubectl", args...)
		return err
	})
}

// Render runs `helm template` with flags, and returns the chart's objects.
func Render(flags ...string) ([]*unstructured.Unstructured, error) {
	out, err := RenderYAML(flags...)
	if err != nil {
		return nil, err
	}
	return Decode(out)
}

// RenderYAML runs `helm template` with flags, and returns its output.
func RenderYAML(flags ...string) ([]byte, error) {
	args := []string{"template", "stocktake", Chart(), "--namespace", ReleaseNamespace, "--kube-version", "1.34.0"}
	return Run("helm", append(args, flags...)...)
}

// Decode parses a stream of YAML documents, and skips the empty ones.
func Decode(data []byte) (objects []*unstructured.Unstructured, err error) {
	decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(data), 4096)
	for {
		var object unstructured.Unstructured
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err != nil {
			return nil, err
		}
		if object.Object != nil {
			objects = append(objects, &object)
		}
	}
}
