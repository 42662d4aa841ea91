#!/usr/bin/env bash
# Records the README's pictures from target/debug/cfndrift. Needs what record.py needs.
set -euo pipefail
cd "$(dirname "$0")/../.."

python3 -B docs/pictures/record.py assets/dashboard.png --size 150x28 \
  'until 15/16' 'pause 3' j j 'until ApiGroup' 'pause 1'

python3 -B docs/pictures/record.py assets/demo.gif --size 124x28 \
  'until 15/16' 'pause 2' cut 'pause 1.5' j j 'pause 1' \
  Enter 'pause 1.5' Enter 'pause 2.5' \
  w 'until Explains' 'pause 3' x 'until @@' 'pause 2' Enter 'pause 1.5' Escape \
  W 'pause 1.5' F 'until IN_SYNC at' 'pause 2.5' \
  3 'pause 3' 2 'until 295' j Enter m 'pause 3'
