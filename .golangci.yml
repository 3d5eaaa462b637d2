version: "2"
run:
  build-tags:
    - bench
linters:
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - funlen
    - gocognit
    - gocritic
    - intrange
    - lll
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    errcheck:
      exclude-functions:
        - (*gocv.io/x/gocv.Mat).Close
    funlen:
      lines: 60
      statements: 40
    gocognit:
      min-complexity: 20
    lll:
      line-length: 120
      tab-width: 4
  exclusions:
    presets:
      - std-error-handling
    rules:
      # cgo writes these comparisons when it checks pointers.
      - path: internal/(media/ffmpeg|media/heif|nvidia)/
        text: dupSubExpr
formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/setspan/setspan
