#!/bin/sh
# systemd finds no fault in the unit, and rates its exposure under 3: unit-file.sh UNIT GPUBRIDGED
set -eu
if ! command -v systemd-analyze >/dev/null; then
    echo "[SKIP] unit-file: systemd-analyze is not installed"
    exit 77
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unit=$scratch/gpubridge.service
# It checks that the programs exist, and nothing is installed yet.
sed "s|=/[^ ]*/gpubridged |=$(realpath "$2") |" "$1" >"$unit"

# An unknown key is only a warning, so any output is a failure.
if ! faults=$(systemd-analyze verify --man=no --recursive-errors=no "$unit" 2>&1) ||
    [ -n "$faults" ]; then
    echo "$faults"
    exit 1
fi
systemd-analyze security --offline=yes --threshold=29 --no-pager "$unit"

if grep -E '^(PrivateDevices|ProtectClock|ProcSubset|DevicePolicy|DeviceAllow)=' "$unit"; then
    echo "that setting hides the GPU"
    exit 1
fi
