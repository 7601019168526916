#!/bin/sh
# Installs the package into a scratch folder and runs its tests. tflower must be installed.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -R "$(dirname "$0")" "$scratch/package"
cd "$scratch/package"

python -m pip install --quiet --no-deps --target "$scratch/site" .
export PYTHONPATH="$scratch/site${PYTHONPATH:+:$PYTHONPATH}"

lit -v tests
tflower check --load src/npu_backend/passes.py --instances 8
