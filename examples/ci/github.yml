# For .github/workflows/. OWNER/netfit stands for where you have netfit's repository.
name: netfit
on: pull_request
permissions:
  contents: read
  security-events: write
jobs:
  netfit:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0}
      # Fails on a change that a running cluster would not survive, and on new findings.
      - uses: OWNER/netfit@main
        with:
          args: diff --git origin/${{ github.base_ref }} --format github
      - if: ${{ !cancelled() }}
        uses: OWNER/netfit@main
        with:
          args: check . --format sarif
          output: netfit.sarif
      - if: ${{ !cancelled() }}
        uses: github/codeql-action/upload-sarif@v3
        with: {sarif_file: netfit.sarif}
