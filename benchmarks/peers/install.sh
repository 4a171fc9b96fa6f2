#!/usr/bin/env bash
# The peers get environments of their own, under .peers/, because they pin libraries against each other.
set -euo pipefail
cd "$(dirname "$0")/../.."
python3 -m venv .peers/main
.peers/main/bin/pip install --quiet --constraint constraints.txt --editable '.[train]' 'ray[serve]' benchmarl vmas
python3 -m venv .peers/mlserver
.peers/mlserver/bin/pip install --quiet --constraint constraints.txt torch mlserver
