#!/usr/bin/env bash
# Records the README's pictures again. Run `cargo build` first; arguments go to record.py.
set -euo pipefail
cd "$(dirname "$0")/../.."

record() { python3 -B docs/pictures/record.py "$@"; }
# The Coverage tab reads every stack, after which the rows no longer move.
settled=('until payments-prod' 4 'until checked, ' 'pause 1' 'gone reading' 1 g)

record assets/dashboard.png --size 160x30 "$@" \
  "${settled[@]}" 3 'until Findings 2' 'seek tcp/22' 'until aws ec2' 'pause 25'

record assets/demo.gif --size 132x28 "$@" \
  "${settled[@]}" cut 'pause 1.5' \
  / sg-063b1b24ae59ba522 'until has ApiGroup' 'pause 1' \
  Enter 'until db-support' 'pause 5' \
  x 'until change the template' 'pause 3' Enter 'pause 1' Escape \
  W 'pause 1' F 'until → IN_SYNC' 'pause 3'
