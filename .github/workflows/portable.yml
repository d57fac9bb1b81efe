name: portable

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-11-arm]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - if: runner.os == 'Linux'
        run: make build && echo "CORDON_BIN=$PWD/bin/cordon" >>"$GITHUB_ENV"
      - if: runner.os == 'Windows'
        working-directory: ${{ runner.temp }}
        run: |
          tar -xzf "$(npm pack --silent @microsoft/mxc-sdk@1.0.1)"
          echo "CORDON_WXC_EXEC=$(cygpath -w "$PWD/package/bin/arm64/wxc-exec.exe")" >>"$GITHUB_ENV"
      - run: go test -v ./integration/portable
