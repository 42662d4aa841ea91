#!/usr/bin/env bash
# The steps of the GitHub Action in action.yml. Usage: steps.sh version|install|scan|comment
set -euo pipefail

source_folder=$(cd "$GITHUB_ACTION_PATH/../.." && pwd)
work=$RUNNER_TEMP/cfndrift
program=$work/bin/cfndrift
[ "$RUNNER_OS" != Windows ] || program+=.exe
mkdir -p "$work/bin"

# GitHub's limits are 1 MiB for a job summary and 65,536 characters for a comment.
summary_bytes=1000000
comment_bytes=60000

sha256() {
  if [ "$RUNNER_OS" = macOS ]; then shasum -a 256; else sha256sum; fi | cut -c 1-64
}

# The cache key is a hash of the source, because a branch name can point to new code.
step_version() {
  cd "$source_folder"
  hash=$(find Cargo.toml Cargo.lock src assets -type f | LC_ALL=C sort | xargs cat | sha256)
  echo "hash=$hash" >>"$GITHUB_OUTPUT"
}

# A release tag has binaries to download. Any other ref is built from its source.
step_install() {
  if [ -x "$program" ]; then
    echo "Using the cached cfndrift."
  elif [[ $ACTION_REF =~ ^v[0-9]+\.[0-9]+\.[0-9]+$ ]]; then
    download
  else
    cargo install --locked --path "$source_folder" --root "$work"
  fi
  echo "$work/bin" >>"$GITHUB_PATH"
}

download() {
  case $RUNNER_OS-$RUNNER_ARCH in
  Linux-X64) file=cfndrift-x86_64-unknown-linux-musl ;;
  Linux-ARM64) file=cfndrift-aarch64-unknown-linux-musl ;;
  macOS-X64) file=cfndrift-x86_64-apple-darwin ;;
  macOS-ARM64) file=cfndrift-aarch64-apple-darwin ;;
  Windows-X64) file=cfndrift-x86_64-pc-windows-msvc.exe ;;
  *) fail "There is no cfndrift binary for $RUNNER_OS on $RUNNER_ARCH. Use the action at a commit to build one." ;;
  esac
  release=$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/$ACTION_REF
  for name in "$file" SHA256SUMS; do
    curl --fail --silent --show-error --location --retry 3 --output "$work/$name" "$release/$name"
  done
  grep --quiet --line-regexp --fixed-strings "$(sha256 <"$work/$file")  $file" "$work/SHA256SUMS" ||
    fail "$file does not match its checksum in the release $ACTION_REF."
  chmod +x "$work/$file"
  mv "$work/$file" "$program"
}

# Drift does not fail this step, so that the comment is still written. The last step fails the job.
step_scan() {
  flags=()
  # xargs splits words and removes quotes, but runs and expands nothing.
  words=$(xargs printf '%s\n' <<<"$ARGUMENTS")
  while IFS= read -r word; do
    [ -z "$word" ] || flags+=("$word")
  done <<<"$words"
  [ -z "$FAIL_ON" ] || flags+=(--fail-on "$FAIL_ON")
  [ -z "$BASELINE" ] || flags+=(--since "$work/baseline.json")
  flags+=(--format json --output "$work/report.json")

  rm -f "$work"/report.*
  status=0
  "$program" scan "${flags[@]}" || status=$?
  if [ -s "$work/report.json" ]; then
    convert markdown "$work/report.md"
    convert sarif "$work/report.sarif"
    cp "$work/report.json" "$work/baseline.json"
    printf '%s\n' "report=$work/report.json" "sarif=$work/report.sarif" >>"$GITHUB_OUTPUT"
  else
    status=2
    printf '# CloudFormation drift\n\n**The scan could not run.** See the log of the job.\n' >"$work/report.md"
  fi
  shortened "$summary_bytes" >>"$GITHUB_STEP_SUMMARY"
  echo "exit-code=$status" >>"$GITHUB_OUTPUT"
}

# `open` exits as the scan did, so only its file shows whether it worked.
convert() {
  "$program" open "$work/report.json" --format "$1" --output "$2" || [ -s "$2" ]
}

# The Markdown report in at most about this many bytes. It is cut between blocks, so that no code
# block is left open.
shortened() {
  LC_ALL=C awk -v room="$1" 'BEGIN { RS = ""; ORS = "\n\n" }
    (room -= length($0) + 2) < 0 { print "**The rest of the report is too long to show here.**"; exit }
    { print }' "$work/report.md"
}

step_comment() {
  # A pull request from a fork has a token that cannot write.
  post_comment || echo "::warning::cfndrift could not comment. The job needs the permission pull-requests: write."
}

post_comment() {
  marker="<!-- cfndrift $GITHUB_JOB -->"
  { printf '%s\n\n' "$marker" && shortened "$comment_bytes"; } |
    jq --raw-input --slurp '{body: .}' >"$work/comment.json" || return
  for ((page = 1; ; page++)); do
    comments=$(github GET "issues/$PULL_REQUEST/comments?per_page=100&page=$page") || return
    id=$(jq --arg marker "$marker" \
      'first(.[] | select(.user.type == "Bot" and (.body | startswith($marker))) | .id)' <<<"$comments") || return
    if [ -n "$id" ]; then
      github PATCH "issues/comments/$id" --data-binary "@$work/comment.json" >/dev/null
      return
    elif jq --exit-status 'length < 100' <<<"$comments" >/dev/null; then
      github POST "issues/$PULL_REQUEST/comments" --data-binary "@$work/comment.json" >/dev/null
      return
    fi
  done
}

# The token goes through standard input, where other processes cannot read it.
github() {
  curl --fail --silent --show-error --max-time 60 --request "$1" "${@:3}" \
    --header "Accept: application/vnd.github+json" --header "Content-Type: application/json" \
    --header @- "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/$2" <<<"Authorization: Bearer $GITHUB_TOKEN"
}

fail() {
  echo "::error::$1"
  exit 2
}

"step_$1"
