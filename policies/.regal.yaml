# For `make lint-scripts`.
rules:
  idiomatic:
    # Each folder is copied whole into a user's, and all speak for weir.authz.
    directory-package-mismatch: {level: ignore}
    no-defined-entrypoint: {level: ignore}
  imports:
    unresolved-reference:
      level: error
      except-paths: [data.roles, data.members, data.mosquitto, data.mosquitto.**]
  performance:
    with-outside-test-context: {ignore: {files: ["*_test.rego"]}}
  style:
    external-reference: {ignore: {files: ["*_test.rego"]}}
