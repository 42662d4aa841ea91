name: cfndrift
description: Scans CloudFormation stacks for drift, or for drift that a deployment would overwrite, writes the job summary and comments on the pull request.

inputs:
  arguments:
    description: >-
      More arguments for `cfndrift scan`, or for `cfndrift predeploy`. Quote a value that has spaces.
      Nothing else is expanded.
    default: ""
  template:
    description: Runs `cfndrift predeploy` with this template. Name its stack in `arguments`. It starts a comment only if it does not pass.
    default: ""
  assembly:
    description: Runs `cfndrift predeploy` with this output folder of `cdk synth`.
    default: ""
  fail-on:
    description: Which findings fail the job, such as `high,new`. By default all of them do.
    default: ""
  baseline:
    description: >-
      The name under which the report and the history are cached for the next run. Pull requests read
      them and never replace them. With the default, each job of a matrix has its own. Leave it empty
      to compare with nothing.
    default: drift
  history-key:
    description: >-
      A random secret of at least 32 characters, which encrypts the history in the cache. A public
      repository keeps no history without it, because anyone can read its caches from a fork.
    default: ""
  comment:
    description: Whether to keep a comment on the pull request up to date.
    default: "true"
  token:
    description: A token that can read the releases of a private copy of cfndrift. It is sent only to GitHub's API. The job's own token can read only its own repository.
    default: ${{ github.token }}

outputs:
  exit-code:
    description: 0 if nothing counts, 1 for drift, 2 for an error or an incomplete scan.
    value: ${{ steps.scan.outputs.exit-code }}
  report:
    description: The path of the JSON report.
    value: ${{ steps.scan.outputs.report }}
  sarif:
    description: The path of the SARIF report.
    value: ${{ steps.scan.outputs.sarif }}

runs:
  using: composite
  steps:
    - id: version
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/steps.sh" version

    - id: names
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/steps.sh" names
      env:
        BASELINE: ${{ inputs.baseline }}
        HAS_HISTORY_KEY: ${{ inputs.history-key != '' }}
        IS_PRIVATE: ${{ github.event.repository.private }}
        MATRIX: ${{ toJSON(matrix) }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}

    - id: program
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/cfndrift/bin
        key: cfndrift-program-${{ runner.os }}-${{ runner.arch }}-${{ steps.version.outputs.hash }}

    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/steps.sh" install
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        RELEASE_TOKEN: ${{ inputs.token }}

    # Saved now, because the automatic save is skipped when drift fails the job.
    - if: steps.program.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/cfndrift/bin
        key: ${{ steps.program.outputs.cache-primary-key }}

    - id: baseline
      if: inputs.baseline != ''
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/cfndrift/baseline.json
        key: cfndrift-report/${{ steps.names.outputs.cache }}/${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: |
          cfndrift-report/${{ steps.names.outputs.cache }}/
          cfndrift-report/${{ steps.names.outputs.fallback }}/

    # A failed download looks like a first run. So a history that starts empty is saved as `first`,
    # which cannot be saved twice, and is restored only if there is no `next`.
    - if: steps.names.outputs.history != ''
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/cfndrift-history.cache
        key: ${{ steps.names.outputs.history }}/${{ steps.names.outputs.cache }}/next-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: |
          ${{ steps.names.outputs.history }}/${{ steps.names.outputs.cache }}/next-
          ${{ steps.names.outputs.history }}/${{ steps.names.outputs.cache }}/first
          ${{ steps.names.outputs.history }}/${{ steps.names.outputs.fallback }}/next-
          ${{ steps.names.outputs.history }}/${{ steps.names.outputs.fallback }}/first

    - id: scan
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/steps.sh" scan
      env:
        ARGUMENTS: ${{ inputs.arguments }}
        TEMPLATE: ${{ inputs.template }}
        ASSEMBLY: ${{ inputs.assembly }}
        FAIL_ON: ${{ inputs.fail-on }}
        BASELINE: ${{ inputs.baseline }}
        HISTORY: ${{ steps.names.outputs.history }}
        HISTORY_KEY: ${{ inputs.history-key }}

    - if: steps.scan.outputs.history != '' && !github.event.pull_request
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/cfndrift-history.cache
        key: ${{ steps.names.outputs.history }}/${{ steps.names.outputs.cache }}/${{ steps.scan.outputs.history }}

    - if: inputs.baseline != '' && steps.scan.outputs.baseline != '' && !github.event.pull_request
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/cfndrift/baseline.json
        key: ${{ steps.baseline.outputs.cache-primary-key }}

    - if: inputs.comment == 'true' && github.event.pull_request
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/steps.sh" comment
      env:
        COMMENT_NAME: ${{ steps.names.outputs.comment }}
        IS_QUIET: ${{ steps.scan.outputs.quiet }}
        GITHUB_TOKEN: ${{ github.token }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}

    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/steps.sh" finish
      env:
        EXIT_CODE: ${{ steps.scan.outputs.exit-code }}
