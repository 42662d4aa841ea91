#!/usr/bin/env bash
# The steps of the GitHub Action in action.yml. Usage: steps.sh version|names|install|scan|comment|finish
set -euo pipefail
# The programs that this script starts do not inherit the secrets.
export -n HISTORY_KEY RELEASE_TOKEN

source_folder=$(cd "$GITHUB_ACTION_PATH/../.." && pwd)
work=$RUNNER_TEMP/cfndrift
# Outside the reports' folder, which a later step may upload.
cached_history=$RUNNER_TEMP/cfndrift-history.cache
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

# Names the caches and the comment. A job of a matrix is known by its values, which stay the same when
# the matrix is reordered or grows.
step_names() {
  # An earlier use of the Action in this job may have had another baseline.
  rm -f "$work/baseline.json" "$cached_history"
  suffix=
  [ "$MATRIX" = null ] ||
    suffix=@$(jq --sort-keys --compact-output --join-output . <<<"$MATRIX" | sha256 | cut -c 1-16)
  cache=$BASELINE
  [ "$BASELINE" != drift ] || cache+=$suffix
  # A gate with a matrix can compare with a nightly scan that has none.
  fallback=$cache
  [ -z "$PULL_REQUEST" ] || fallback=$BASELINE
  comment=$GITHUB_JOB$suffix
  [ "${BASELINE:-drift}" = drift ] || comment+=/$BASELINE
  printf '%s\n' "cache=$cache" "fallback=$fallback" "comment=$comment" >>"$GITHUB_OUTPUT"
  [ -z "$BASELINE" ] || name_history
}

# With the key in the history, a reader of the report could test guesses at a masked value. It takes a
# workflow to read a cache. In a private repository, those who can run one can also read its secrets,
# so encryption adds nothing. In a public one, anyone can run one from a fork.
name_history() {
  if [ "$HAS_HISTORY_KEY" = true ]; then
    echo history=cfndrift-history-encrypted >>"$GITHUB_OUTPUT"
  elif [ "$IS_PRIVATE" = true ]; then
    echo history=cfndrift-history >>"$GITHUB_OUTPUT"
  else
    echo "::warning::A public repository keeps no history without the input history-key," \
      "so a second change to a masked value cannot be detected."
  fi
}

# A release tag has binaries to download. Any other ref is built from its source.
step_install() {
  if [ -x "$program" ]; then
    echo "Using the cached cfndrift."
  elif [[ $ACTION_REF =~ ^v[0-9]+\.[0-9]+\.[0-9]+$ ]]; then
    download
  else
    build
  fi
  echo "$work/bin" >>"$GITHUB_PATH"
}

build() {
  cargo install --locked --path "$source_folder" --root "$work"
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
  if ! download_public "$file" SHA256SUMS && ! download_private "$file" SHA256SUMS; then
    echo "::warning::The release $ACTION_REF could not be downloaded, so cfndrift is built from source." \
      "If $ACTION_REPOSITORY is private, set the input token to one that can read its contents."
    build
    return
  fi
  grep --quiet --line-regexp --fixed-strings "$(sha256 <"$work/$file")  $file" "$work/SHA256SUMS" ||
    fail "$file does not match its checksum in the release $ACTION_REF."
  chmod +x "$work/$file"
  mv "$work/$file" "$program"
}

download_public() {
  for name; do
    curl --fail --silent --location --retry 3 --output "$work/$name" \
      "$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/$ACTION_REF/$name" || return
  done
}

# Only the API gives out the files of a private release.
download_private() {
  release=$(releases "tags/$ACTION_REF" application/vnd.github+json) || return
  for name; do
    id=$(jq --exit-status --join-output --arg name "$name" \
      '.assets[] | select(.name == $name) | .id' <<<"$release") || return
    releases "assets/$id" application/octet-stream --output "$work/$name" || return
  done
}

# The API redirects to where the file is stored. curl does not send Authorization to another host,
# and --disable keeps a .curlrc from changing that.
releases() {
  curl --disable --fail --silent --show-error --location --retry 3 --header "Accept: $2" "${@:3}" \
    --header @- "$GITHUB_API_URL/repos/$ACTION_REPOSITORY/releases/$1" <<<"Authorization: Bearer $RELEASE_TOKEN"
}

# Drift does not fail this step, so that the comment is still written. The last step fails the job.
step_scan() {
  flags=()
  save_as=
  # xargs splits words and removes quotes, but runs and expands nothing.
  words=$(xargs printf '%s\n' <<<"$ARGUMENTS")
  while IFS= read -r word; do
    [ -z "$word" ] || flags+=("$word")
  done <<<"$words"
  [ -z "$FAIL_ON" ] || flags+=(--fail-on "$FAIL_ON")
  [ -z "$TEMPLATE" ] || flags+=("--template=$TEMPLATE")
  [ -z "$ASSEMBLY" ] || flags+=("--assembly=$ASSEMBLY")
  command=predeploy
  if [ -z "$TEMPLATE$ASSEMBLY" ]; then
    command=scan
    [ -z "$BASELINE" ] || flags+=(--since "$work/baseline.json")
  fi
  flags+=(--format json --output "$work/report.json")
  # The arguments may choose a history themselves.
  [ -z "$HISTORY" ] || grep --quiet --extended-regexp '^--(no-)?history(=|$)' <<<"$words" || open_history

  rm -f "$work"/report.*
  status=0
  "$program" "$command" "${flags[@]}" || status=$?
  if [ -s "$work/report.json" ]; then
    convert markdown "$work/report.md"
    convert sarif "$work/report.sarif"
    if [ "$command" = scan ]; then
      cp "$work/report.json" "$work/baseline.json"
      echo baseline=true >>"$GITHUB_OUTPUT"
    elif [ "$status" = 0 ]; then
      echo quiet=true >>"$GITHUB_OUTPUT"
    fi
    [ -z "$save_as" ] || close_history
    printf '%s\n' "report=$work/report.json" "sarif=$work/report.sarif" >>"$GITHUB_OUTPUT"
  else
    status=2
    printf '# CloudFormation drift\n\n**The scan could not run.** See the log of the job.\n' >"$work/report.md"
  fi
  shortened "$summary_bytes" >>"$GITHUB_STEP_SUMMARY"
  echo "exit-code=$status" >>"$GITHUB_OUTPUT"
}

open_history() {
  [ -z "$HISTORY_KEY" ] || [ "${#HISTORY_KEY}" -ge 32 ] ||
    fail "history-key needs at least 32 characters. Make one with: openssl rand -hex 32"
  private=$(mktemp -d "$RUNNER_TEMP/cfndrift-history.XXXXXX")
  trap 'rm -rf "$private"' EXIT
  history=$private/history.db
  flags+=(--history "$history")
  if [ ! -e "$cached_history" ]; then
    save_as=first
  elif cipher -d <"$cached_history" | gzip -d >"$history"; then
    save_as=next-$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT
  else
    # cfndrift finds it damaged, and so calls the result incomplete.
    echo unreadable >"$history"
    echo "::error::The cached history could not be read, so it is neither used nor replaced." \
      "If history-key has changed, delete the caches whose names start with cfndrift-history."
  fi
}

close_history() {
  # A journal is left by a write that did not end, and the file is not whole without it.
  if [ -s "$history" ] && [ ! -s "$history-journal" ] && gzip <"$history" | cipher -e >"$cached_history"; then
    echo "history=$save_as" >>"$GITHUB_OUTPUT"
  else
    echo "::warning::The history of this scan could not be saved."
  fi
}

# The checksum of gzip shows a wrong key or a damaged file.
cipher() {
  if [ -z "$HISTORY_KEY" ]; then
    cat
  else
    PASSWORD=$HISTORY_KEY openssl enc "$1" -aes-256-cbc -pbkdf2 -iter 600000 -md sha256 -pass env:PASSWORD
  fi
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
  marker="<!-- cfndrift $COMMENT_NAME -->"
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
      # A deployment that disturbs nothing only corrects an earlier comment.
      [ "$IS_QUIET" = true ] ||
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

step_finish() {
  rm -f "$cached_history"
  exit "$EXIT_CODE"
}

fail() {
  echo "::error::$1"
  exit 2
}

"step_$1"
