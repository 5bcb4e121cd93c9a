# A cluster is spread over several files, so these check the whole repository and not the staged files.
- id: netfit
  name: netfit
  description: Checks that the clusters fit their network. Builds netfit once, with Rust.
  entry: packaging/run-from-source check
  language: script
  pass_filenames: false
  types: [text]
- id: netfit-installed
  name: netfit
  description: The same, with the netfit that is on the PATH.
  entry: netfit check
  language: system
  pass_filenames: false
  types: [text]
