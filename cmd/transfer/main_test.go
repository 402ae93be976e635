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

// Go reads the roots and the proxy once in a process, so each command runs in its own.
func TestMain(m *testing.M) {
	if os.Getenv(task.EnvVar) != "" {
		main()
	}
	m.Run()
}

// tunnel is a proxy with a login. It knows the hosts under example.com, which is all that the
// certificate of httptest is for.
func tunnel(t *testing.T, login string, hosts map[string]*httptest.Server) string {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte(login)) || hosts[r.Host] == nil {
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

func TestAPrivateCAAndAProxyReachThePullAndBothUploads(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux does Go take roots from SSL_CERT_DIR")
	}
	dir, reg := t.TempDir(), registry.Start(t)
	reg.Push(t, "app:1", registry.Image(t, "amd64", "a"))
	images := httptest.NewTLSServer(reg.Handler)
	defer images.Close()
	bucket := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(testenv.Must(url.Parse(garage.Start(t, "127.0.0.1")))(t)))
	defer bucket.Close()
	proxy := tunnel(t, "me:proxy-password", map[string]*httptest.Server{"reg.example.com:443": images, "s3.example.com:443": bucket})

	job := task.Task{Image: imageref.Source{Refs: []string{"reg.example.com/app:1"}, Platform: "linux/amd64"}, Format: kusari.FormatCycloneDX}
	for name, data := range map[string][]byte{
		"ca.crt":      pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: images.Certificate().Raw}),
		"config.json": []byte("{}"),
		job.OutFile(): []byte(`{"bomFormat":"CycloneDX","specVersion":"1.6"}`),
	} {
		testenv.Check(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	transfer := func(args []string, password, roots string) (string, error) {
		command := exec.Command(os.Args[0], append(args, "--out-dir", dir, "--tarball", dir+"/image.tar", "--pulled", dir+"/pulled")...)
		command.Env = []string{
			task.EnvVar + "=" + job.Encode(), "HTTPS_PROXY=http://me:" + password + "@" + proxy, "SSL_CERT_DIR=" + roots, "DOCKER_CONFIG=" + dir,
			"AWS_ACCESS_KEY_ID=" + garage.KeyID, "AWS_SECRET_ACCESS_KEY=" + garage.KeySecret, "AWS_MAX_ATTEMPTS=1", "AWS_EC2_METADATA_DISABLED=true",
		}
		said, err := command.CombinedOutput()
		return string(said), err
	}
	for _, job.Output = range []output.Destination{
		{},
		{Type: kusari.OutputS3, Root: garage.Bucket, Region: garage.Region, Endpoint: "https://s3.example.com"},
		{Type: kusari.OutputOCI, Root: "reg.example.com/sboms"},
	} {
		args := []string{"upload"}
		if job.Output.Type == "" {
			args = []string{"pull", "--report", dir + "/pulled"}
		}
		if said, _ := transfer(args, "proxy-password", t.TempDir()); !strings.Contains(said, "caBundle") {
			t.Errorf("%v %s without the CA: %s", args, job.Output.Type, said)
		}
		if said, _ := transfer(args, "wrong-password", dir); !strings.Contains(said, "Proxy Authentication Required") || strings.Contains(said, "wrong-password") {
			t.Errorf("%v %s with a wrong login: %s", args, job.Output.Type, said)
		}
		if said, err := transfer(args, "proxy-password", dir); err != nil {
			t.Fatalf("%v %s: %s", args, job.Output.Type, said)
		}
	}
}
