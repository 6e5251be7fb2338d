name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11"]
        include:
          - {os: ubuntu-latest, python: "3.13"}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      OMP_NUM_THREADS: "1"
      PYTHONUTF8: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install uv
      - run: uv pip install --system --torch-backend cpu --requirement requirements-dev.txt
      - if: runner.os == 'Linux'
        run: ruff check && ruff format --check && mypy && lint-imports
      - if: runner.os == 'Linux'
        run: sphinx-build --quiet --fail-on-warning --conf-dir docs . build/site
      - run: pytest --numprocesses 2 --dist loadfile
