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

// Chart is the chart's directory.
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

// AwaitCRDs waits until each is established, for flags of kubectl. Its own wait fails on one that has no conditions yet.
func AwaitCRDs(flags ...string) error {
	return testenv.Poll(testenv.Timeout, func() error {
		_, err := Run("kubectl", append(flags, "wait", "--for=condition=Established", "customresourcedefinitions", "--all", "--timeout=10s")...)
		return err
	})
}

// Render returns the chart's objects, for flags of `helm template`.
func Render(flags ...string) ([]*unstructured.Unstructured, error) {
	out, err := Run("helm", append([]string{"template", "stocktake", Chart(), "--namespace", ReleaseNamespace, "--kube-version", "1.34.0"}, flags...)...)
	if err != nil {
		return nil, err
	}
	return Decode(out)
}

// Decode reads YAML documents.
func Decode(data []byte) (objects []*unstructured.Unstructured, err error) {
	for decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(data), 4096); ; {
		var object unstructured.Unstructured
		if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		} else if object.Object != nil {
			objects = append(objects, &object)
		}
	}
}
