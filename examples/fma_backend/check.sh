#!/bin/sh
# Installs the package into a scratch folder and runs its tests. tflower must be installed.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -R "$(dirname "$0")" "$scratch/package"
cd "$scratch/package"

python -m pip install --quiet --no-deps --target "$scratch/site" .
export PYTHONPATH="$scratch/site"

tflower-opt --help | grep -e --lower-to-fma
lit -v tests
python -m pytest -q tests
