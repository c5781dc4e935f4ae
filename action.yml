name: pytest-toolspec
description: Fail a pull request that breaks the function-calling tools made from an OpenAPI spec.
branding:
  icon: check-circle
  color: blue

inputs:
  specs:
    description: Spec files or URLs, one to a line. By default, those that the settings list.
    default: ""
  base:
    description: >-
      The git ref or the file to compare with. By default the base of the pull request or merge
      queue entry. With none, as on a push, every tool is checked.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
  args:
    description: Further pytest arguments, one to a line.
    default: ""
  working-directory:
    description: The folder that pytest starts in.
    default: .
  python-version:
    description: The Python to run on. The job's own Python is left as it is.
    default: "3.12"

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - name: Install pytest-toolspec
      id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        venv=$(mktemp -d "$RUNNER_TEMP/toolspec.XXXXXX")
        "$PYTHON" -I -m venv "$venv"
        scripts="$venv/bin"
        if [[ ! -d $scripts ]]; then scripts="$venv/Scripts"; fi
        "$scripts/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH"
        echo "pytest=$scripts/pytest" >> "$GITHUB_OUTPUT"

    - name: Check the tools
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTEST: ${{ steps.install.outputs.pytest }}
        SPECS: ${{ inputs.specs }}
        BASE: ${{ inputs.base }}
        ARGS: ${{ inputs.args }}
      run: |
        # The project's own tests and pytest plugins are not installed here.
        words=(--noconftest '--ignore-glob=*' -p no:cacheprovider
          -oaddopts= -otestpaths= -ofilterwarnings= -orequired_plugins=)
        while read -r spec; do
          if [[ -n $spec ]]; then words+=("--toolspec=$spec"); fi
        done <<< "$SPECS"
        if [[ -n $BASE ]]; then words+=("--toolspec-base=$BASE"); fi
        while read -r word; do
          if [[ -n $word ]]; then words+=("$word"); fi
        done <<< "$ARGS"
        "$PYTEST" "${words[@]}"
