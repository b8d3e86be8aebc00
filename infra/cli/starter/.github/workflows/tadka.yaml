name: Tadka

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        environment: [sandbox, production]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-go@v7
        with:
          go-version: "1.27"
          cache: false # the project has no Go module to key a cache on
      - run: go install github.com/tadka/tadka/infra/cmd/tadka@TADKA_VERSION
      - run: tadka --env ${{ matrix.environment }} check --strict
      - run: tadka --env ${{ matrix.environment }} test
