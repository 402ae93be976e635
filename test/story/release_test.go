package story

import (
	"fmt"
	"os/exec"
	"path/filepath"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// previousRelease is the commit that CHANGELOG.md's upgrade steps start from.
const previousRelease = "a5f2679"

// startEmptyCluster starts a sandbox that has nothing installed.
const startEmptyCluster = `
deploy/sandbox/sandbox.sh tools
hack/tools.sh garage oras
deploy/sandbox/sandbox.sh up
deploy/sandbox/sandbox.sh env >".local/env-$SANDBOX"
printf 'export PATH=%q:"$PATH"\n' "$PWD/.local/bin" >>".local/env-$SANDBOX"`

// buildAndPush takes a source tree, a directory for its programs, and the images' tag. It leaves out the add-ons.
const buildAndPush = `
cd %[1]q
source hack/lib.sh
go build -ldflags '-s -w' -o %[2]q/ ./services/... ./cmd/...
go build -ldflags '-s -w' -o %[2]q/nats github.com/nats-io/nats-server/v2
programs=()
for name in $(ls services) scanner transfer nats natsinit; do programs+=(%[2]q/"$name"); done
go run ./hack/images --registry "$REGISTRY" --tag %[3]s "${programs[@]}"`

// installChart takes the source tree of the previous release.
const installChart = `
: "${KUBECONFIG:?}"
deploy/sandbox/sandbox.sh values | helm install stocktake %q/deploy/helm/stocktake --values - \
  --namespace stocktake --create-namespace --wait --timeout 10m \
  --set "global.imageRegistry=$REGISTRY,image.tag=previous,defaultPlatform=linux/$(go env GOHOSTARCH)" \
  --set "nats.hosts={$NODE_IP},nats.persistence.enabled=true"
kubectl apply --namespace stocktake -f deploy/demo/nats.yaml`

// upgradeChart is the step in CHANGELOG.md for a release whose NATS already has a PVC.
const upgradeChart = `
: "${KUBECONFIG:?}"
helm upgrade stocktake deploy/helm/stocktake --namespace stocktake --reset-then-reuse-values \
  --set image.tag=current,matcher.database.url= --wait --timeout 10m`

// installPreviousRelease starts the cluster, and installs the previous release from the repository's history.
func (s *sandbox) installPreviousRelease() {
	s.t.Helper()
	lookUp := exec.Command("git", "-C", testenv.Root(), "cat-file", "-e", previousRelease+"^{commit}")
	if output, err := lookUp.CombinedOutput(); err != nil {
		testenv.SkipOrFail(s.t, "this checkout lacks the commit %s; run git fetch --unshallow: %s", previousRelease, output)
	}

	source := s.t.TempDir()
	s.run(fmt.Sprintf("git archive %s | tar -x -C %q", previousRelease, source))
	s.start(startEmptyCluster)
	s.run(fmt.Sprintf(buildAndPush, source, source+"/bin", "previous"))
	s.run(fmt.Sprintf(installChart, source))
}

// upgrade builds this checkout, and upgrades the release to it.
func (s *sandbox) upgrade() {
	s.t.Helper()
	s.run(fmt.Sprintf(buildAndPush, testenv.Root(), filepath.Join(testenv.Root(), "bin"), "current"))
	s.run(upgradeChart)
}

// plugin returns this checkout's kubectl sbom, which upgrade builds.
func (s *sandbox) plugin() harness.Plugin {
	return harness.Plugin{
		"env",
		"KUBECONFIG=" + filepath.Join(s.dir(), "kubeconfig"),
		"NO_PROXY=" + s.nodeIP,
		"STOCKTAKE_NAMESPACE=" + harness.ReleaseNamespace,
		filepath.Join(testenv.Root(), "bin", "kubectl-sbom"),
	}
}
