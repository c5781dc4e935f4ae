- id: toolspec
  name: toolspec
  description: Fail a commit that breaks the function-calling tools made from an OpenAPI spec.
  language: python
  # The project's own tests and pytest plugins are not installed in the hook's environment.
  entry: >-
    pytest -q --toolspec-base=HEAD --noconftest --ignore-glob=* -p no:cacheprovider
    -oaddopts= -otestpaths= -ofilterwarnings= -orequired_plugins=
  files: \.(json|ya?ml|toml)$
  pass_filenames: false
