#!/usr/bin/env bash
# redair and its peers, turn and turn about. Linux only: Ray gets a network namespace with nothing but loopback.
set -euo pipefail
cd "$(dirname "$0")/.."
[ -d .peers/mlserver ] || benchmarks/peers/install.sh
export OMP_NUM_THREADS=1
unshare --map-root-user --net --pid --fork --mount-proc --kill-child sh -c 'ip link set lo up && exec .venv/bin/python benchmarks/serving.py'
.venv/bin/python benchmarks/training.py
