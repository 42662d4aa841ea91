# Copy to .github/workflows/. Replace OWNER, the role, the region and the stacks.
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
      - uses: actions/checkout@v6 # for cfndrift.accept.toml
      - uses: aws-actions/configure-aws-credentials@v6
        with:
          role-to-assume: arn:aws:iam::111122223333:role/cfndrift
          aws-region: eu-west-1
      - uses: OWNER/cfndrift/assets/action@v0.1.0
        with:
          arguments: --stack 'payments-*' --allow-missing
          fail-on: high,new
          history-key: ${{ secrets.CFNDRIFT_HISTORY_KEY }} # optional in a private repository
