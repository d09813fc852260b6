#!/bin/sh
# Runs the OpenCL job through PoCL-Remote: unshare -n sh peer.sh RUN-BENCHMARK
# pocld opens a port on every interface whatever it is told, hence the namespace of its own.
set -eu
ip link set lo up
export OCL_ICD_VENDORS="$GB_POCL_REMOTE/etc/OpenCL/vendors"
POCL_DEVICES=cpu "$GB_POCL_REMOTE/bin/pocld" -a 127.0.0.1 -p 10998 >&2 &
server=$!
trap 'kill -9 $server' EXIT
until ss -ltn | grep -q :10998; do sleep 0.05; done
POCL_DEVICES=remote POCL_REMOTE0_PARAMETERS=127.0.0.1:10998/0 "$1" peer-client
