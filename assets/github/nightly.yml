# Copy to .github/workflows/. Replace OWNER, the role and the region.
name: Nightly drift scan
on:
  schedule:
    - cron: "0 5 * * *"
  workflow_dispatch:
permissions:
  contents: read
  id-token: write
# Two scans at once would both send the same findings.
concurrency: drift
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
          arguments: --region all --notify-slack
          history-key: ${{ secrets.CFNDRIFT_HISTORY_KEY }} # optional in a private repository
        env:
          CFNDRIFT_SLACK_URL: ${{ secrets.CFNDRIFT_SLACK_URL }}
