# The same nox sessions as .ci/run. `regressions` is left out, because its data is not in the repository.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  LANGSMITH_TRACING: "false"

jobs:
  check:
    name: ${{ matrix.session }} on ${{ matrix.os }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11"]
        session: [lint, types, docs, packaging, tests]
        exclude:
          # The tests fork processes and use Unix sockets. On Windows, `packaging` runs the examples.
          - { os: windows-latest, session: tests }
        include:
          - { os: ubuntu-latest, python: "3.12", session: tests }
          - { os: ubuntu-latest, python: "3.13", session: tests }
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install the servers that the tests start
        if: matrix.session == 'tests' && runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y --no-install-recommends redis-server postgresql pgbouncer
      - run: python dev.py ${{ matrix.session }}
