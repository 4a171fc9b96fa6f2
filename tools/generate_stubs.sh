#!/usr/bin/env bash
# Writes the generated code into proto/. Stubs refuse a runtime older than their generator, so this
# uses the oldest grpcio that pyproject.toml allows, in an environment of its own.
set -euo pipefail
cd "$(dirname "$0")/.."
tools=build/protoc
if [ ! -x $tools/bin/protoc-gen-mypy ]; then
  "${PYTHON:-python3}" -m venv $tools
  $tools/bin/pip install --quiet grpcio-tools==1.74.0 mypy-protobuf==5.1.0
fi
out=$(mktemp -d)
trap 'rm -r "$out"' EXIT
PATH=$tools/bin:$PATH $tools/bin/python -m grpc_tools.protoc -Iredair/proto=proto \
  --python_out="$out" --grpc_python_out="$out" --mypy_out=quiet:"$out" --mypy_grpc_out=quiet:"$out" \
  redair/proto/redair.proto
cp "$out"/redair/proto/* proto/
