name: CI
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true
jobs:
  make:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        target: [lint, test, e2e, e2e-long]
    env:
      SBOM_SCHEMA_DIR: /tmp/schemas
    steps:
      - uses: actions/checkout@v4
        with:
          # The upgrade test builds the previous release from the history.
          fetch-depth: 0
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache-dependency-path: "**/go.sum"
      # Garage and Vault come from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
      - name: Fetch the published SBOM schemas
        run: |
          get() { curl --fail --silent --show-error --location --create-dirs --output "$SBOM_SCHEMA_DIR/$1" "$2"; }
          for name in bom-1.6 jsf-0.82 spdx; do
            get "$name.schema.json" "https://raw.githubusercontent.com/CycloneDX/specification/1.6/schema/$name.schema.json"
          done
          get spdx-2.3.schema.json https://raw.githubusercontent.com/spdx/spdx-spec/v2.3/schemas/spdx-schema.json
          get spdx-3.0.1.schema.json https://spdx.org/schema/3.0.1/spdx-json-schema.json
      - if: ${{ !startsWith(matrix.target, 'e2e') }}
        run: make ${{ matrix.target }}
      # The sandbox runs a kubelet.
      - if: startsWith(matrix.target, 'e2e')
        run: sudo --preserve-env env "PATH=$PATH" make ${{ matrix.target }}
