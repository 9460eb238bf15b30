version: "2"

run:
  tests: true

linters:
  default: standard
  enable:
    - copyloopvar
    - durationcheck
    - errorlint
    - forbidigo
    - misspell
    - nolintlint
    - revive
    - unconvert
    - wastedassign
  settings:
    forbidigo:
      forbid:
        - pattern: ^synctest\.Test$
          msg: use bubble.Test, which the race detector survives
    misspell:
      ignore-rules: [mosquitto, auther] # the latter is an interface of Paho's
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-declaration
        - name: var-naming
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofumpt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/weirmq/weir]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
