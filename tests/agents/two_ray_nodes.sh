# Trains small.toml on a cluster of two nodes, and kills a worker on the way. Its namespace ends with it.
set -eu
ip link set lo up
export RAY_USAGE_STATS_ENABLED=0 RAY_worker_niceness=0 RAY_AUTH_MODE=token RAY_AUTH_TOKEN=$(python -c "import secrets; print(secrets.token_hex())")
node="--num-cpus=1 --object-store-memory=100000000 --node-ip-address=127.0.0.1 --disable-usage-stats"
sessions=$(mktemp -d /tmp/ray.XXXX)
trap 'rm -rf "$sessions"' EXIT
# The nodes start elsewhere, so they cannot see the caller's files.
(cd / && ray start --head $node --port=6400 --include-dashboard=false --temp-dir="$sessions" && ray start $node --address=127.0.0.1:6400) >/dev/null
echo "$(pgrep -c -x raylet) nodes"
redair train small.toml --out p.onnx --seeds 2 --checkpoint-s 0 --cluster 127.0.0.1:6400 &
caller=$!
until ls runs/*/checkpoint-*.zip >/dev/null 2>&1 && worker=$(pgrep -f '^ray::_advance' | head -1) && [ -n "$worker" ]; do
  kill -0 $caller
  sleep 0.02
done
kill -9 "$worker"
wait $caller
