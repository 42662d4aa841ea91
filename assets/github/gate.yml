# Copy to .github/workflows/. Replace OWNER, the role, the region, the stack and its template.
name: Drift gate
on: pull_request
permissions:
  contents: read
  id-token: write
  pull-requests: write
concurrency: drift-${{ github.ref }}
jobs:
  drift:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: aws-actions/configure-aws-credentials@v6
        with:
          role-to-assume: arn:aws:iam::111122223333:role/cfndrift
          aws-region: eu-west-1
      - uses: OWNER/cfndrift/assets/action@v0.1.0
        with:
          arguments: payments # with any --parameter that your deployment gives
          template: template.yaml # or run `cdk synth` first, and give `assembly: cdk.out` instead
          history-key: ${{ secrets.CFNDRIFT_HISTORY_KEY }} # optional in a private repository
