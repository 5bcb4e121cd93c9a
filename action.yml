name: netfit
description: Finds out whether the Kubernetes clusters in a repository fit their network
branding: {icon: grid, color: blue}

inputs:
  args:
    description: The command and its flags, split at white space
    default: check . --format github
  output:
    description: A file to write the report to, in place of the log
    default: /dev/stdout

runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        echo "hash=$(find Cargo.* crates -type f | LC_ALL=C sort | xargs cat | git hash-object --stdin)" >>"$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/netfit
        key: netfit-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.hash }}
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH/crates/netfit" --root "$RUNNER_TEMP/netfit"
    - shell: bash
      env:
        ARGS: ${{ inputs.args }}
        OUTPUT: ${{ inputs.output }}
      run: |
        read -ra words <<<"${ARGS//$'\n'/ }"
        "$RUNNER_TEMP/netfit/bin/netfit" "${words[@]}" >>"$OUTPUT"
