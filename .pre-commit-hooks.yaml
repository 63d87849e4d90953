- id: protosmith-generate
  name: protosmith generate
  description: Generates the Python modules of the .proto files again.
  entry: protosmith generate --fail-on-untracked
  language: python
  # A deleted schema must remove its module, and pre-commit does not list deleted files.
  always_run: true
  pass_filenames: false

- id: protosmith-check
  name: protosmith generate --check
  description: Fails when generated modules are stale, missing, left over or untracked.
  entry: protosmith generate --check --fail-on-untracked
  language: python
  always_run: true
  pass_filenames: false
