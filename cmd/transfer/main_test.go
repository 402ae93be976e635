package main

import (
	"encoding/base64"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// Go reads the root CAs and the proxy settings once per process, so the test runs each command in a subprocess.
func TestMain(m *testing.M) {
	if os.Getenv(task.EnvVar) != "" {
		main()
	}
	m.Run()
}

const proxyPassword = "proxy-password"

// startProxy starts an HTTPS proxy that requires proxyPassword, and returns its address. The hosts must be under
// example.com, because httptest's certificate is valid only for that domain.
func startProxy(t *testing.T, hosts map[string]*httptest.Server) string {
	wantAuth := "Basic " + base64.StdEncoding.EncodeToString([]byte("me:"+proxyPassword))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != wantAuth || hosts[r.Host] == nil {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		server := testenv.Must(net.Dial("tcp", hosts[r.Host].Listener.Addr().String()))(t)
		defer server.Close()
		client, _, _ := http.NewResponseController(w).Hijack()
		defer client.Close()

		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(server, client)
	}))
	t.Cleanup(proxy.Close)
	return proxy.Listener.Addr().String()
}

// container holds the environment in which the transfer command runs.
type container struct {
	task  task.Task
	dir   string
	proxy string
}

// run runs the transfer command, and returns what it printed.
func (c container) run(args []string, password, certDir string) (string, error) {
	paths := []string{"--out-dir", c.dir, "--tarball", c.dir + "/image.tar", "--pulled", c.dir + "/pulled"}
	command := exec.Command(os.Args[0], slices.Concat(args, paths)...)
	command.Env = []string{
		task.EnvVar + "=" + c.task.Encode(),
		"HTTPS_PROXY=http://me:" + password + "@" + c.proxy,
		"SSL_CERT_DIR=" + certDir,
		"DOCKER_CONFIG=" + c.dir,
		"AWS_ACCESS_KEY_ID=" + garage.KeyID,
		"AWS_SECRET_ACCESS_KEY=" + garage.KeySecret,
		"AWS_MAX_ATTEMPTS=1",
		"AWS_EC2_METADATA_DISABLED=true",
	}
	printed, err := command.CombinedOutput()
	return string(printed), err
}

func TestThePullAndBothUploadsUseAPrivateCAAndAProxy(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("Go reads root CAs from SSL_CERT_DIR only on Linux")
	}
	reg := registry.Start(t)
	reg.Push(t, "app:1", registry.Image(t, "amd64", "a"))
	registryServer := httptest.NewTLSServer(reg.Handler)
	defer registryServer.Close()
	garageURL := testenv.Must(url.Parse(garage.Start(t, "127.0.0.1")))(t)
	s3Server := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(garageURL))
	defer s3Server.Close()

	c := container{
		task: task.Task{
			Image:  imageref.Source{Refs: []string{"reg.example.com/app:1"}, Platform: "linux/amd64"},
			Format: kusari.FormatCycloneDX,
		},
		dir: t.TempDir(),
		proxy: startProxy(t, map[string]*httptest.Server{
			"reg.example.com:443": registryServer,
			"s3.example.com:443":  s3Server,
		}),
	}
	files := map[string][]byte{
		"ca.crt":         pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: registryServer.Certificate().Raw}),
		"config.json":    []byte("{}"),
		c.task.OutFile(): []byte(`{"bomFormat":"CycloneDX","specVersion":"1.6"}`),
	}
	for name, data := range files {
		testenv.Check(t, os.WriteFile(filepath.Join(c.dir, name), data, 0o600))
	}

	// The uploads read the report that the pull writes, so the steps run in order.
	steps := []struct {
		name   string
		args   []string
		output output.Destination
	}{{
		name: "pull",
		args: []string{"pull", "--report", c.dir + "/pulled"},
	}, {
		name: "upload to S3",
		args: []string{"upload"},
		output: output.Destination{
			Type:     kusari.OutputS3,
			Root:     garage.Bucket,
			Region:   garage.Region,
			Endpoint: "https://s3.example.com",
		},
	}, {
		name:   "upload to a registry",
		args:   []string{"upload"},
		output: output.Destination{Type: kusari.OutputOCI, Root: "reg.example.com/sboms"},
	}}
	for _, step := range steps {
		c.task.Output = step.output

		printed, _ := c.run(step.args, proxyPassword, t.TempDir())
		if !strings.Contains(printed, "caBundle") {
			t.Errorf("%s without the CA: %s", step.name, printed)
		}

		printed, _ = c.run(step.args, "wrong-password", c.dir)
		if !strings.Contains(printed, "Proxy Authentication Required") || strings.Contains(printed, "wrong-password") {
			t.Errorf("%s with a wrong proxy password: %s", step.name, printed)
		}

		if printed, err := c.run(step.args, proxyPassword, c.dir); err != nil {
			t.Fatalf("%s: %s", step.name, printed)
		}
	}
}
