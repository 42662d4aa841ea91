name: cfndrift
description: Scans CloudFormation stacks for drift, writes the job summary and comments on the pull request.

inputs:
  arguments:
    description: More flags for `cfndrift scan`. Quote a value that has spaces. Nothing else is expanded.
    default: ""
  fail-on:
    description: Which findings fail the job, such as `high,new`. By default all of them do.
    default: ""
  baseline:
    description: >-
      The name under which the report is cached for the next run to compare with. Pull requests read
      it and never replace it. Leave it empty to compare with nothing.
    default: drift
  comment:
    description: Whether to keep a comment on the pull request up to date.
    default: "true"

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

    - id: program
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/cfndrift/bin
        key: cfndrift-program-${{ runner.os }}-${{ runner.arch }}-${{ steps.version.outputs.hash }}

    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/steps.sh" install
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}

    # Saved now, because the automatic save is skipped when drift fails the job.
    - if: steps.program.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/cfndrift/bin
        key: ${{ steps.program.outputs.cache-primary-key }}

    - id: baseline
      if: inputs.baseline != ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/cfndrift/baseline.json
        key: cfndrift-report/${{ inputs.baseline }}/${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: cfndrift-report/${{ inputs.baseline }}/

    - id: scan
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/steps.sh" scan
      env:
        ARGUMENTS: ${{ inputs.arguments }}
        FAIL_ON: ${{ inputs.fail-on }}
        BASELINE: ${{ inputs.baseline }}

    - if: inputs.baseline != '' && steps.scan.outputs.report != '' && !github.event.pull_request
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/cfndrift/baseline.json
        key: ${{ steps.baseline.outputs.cache-primary-key }}

    - if: inputs.comment == 'true' && github.event.pull_request
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/steps.sh" comment
      env:
        GITHUB_TOKEN: ${{ github.token }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}

    - shell: bash
      run: exit "$EXIT_CODE"
      env:
        EXIT_CODE: ${{ steps.scan.outputs.exit-code }}
