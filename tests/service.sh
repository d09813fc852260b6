#!/usr/bin/env bash
# Installs the packages and uses the service: service.sh DEBS
# It changes the system, so scripts/check-install runs it in a root that it has booted for this.
set -euo pipefail
[ "$(systemd-detect-virt --container)" = systemd-nspawn ] || {
    echo "run scripts/check-install instead" >&2
    exit 2
}
trap 'echo "failed at line $LINENO: $BASH_COMMAND"; journalctl -u gpubridge -n 40 --no-pager' ERR
debs=$1
examples=$(realpath "$(dirname "$0")/../examples")
config=/etc/gpubridge/gpubridged.conf
export DEBIAN_FRONTEND=noninteractive

step() { echo "-- $*"; }
add_packages() { apt-get -qq install -y --no-install-recommends "$@" >/dev/null; }
member() { runuser -u member -- "$@"; }
property() { systemctl show --value -p "$1" gpubridge; }
has() { [ "$(property "$1")" = "$2" ]; }
logged() { [ -n "$(journalctl -qu gpubridge "$@")" ]; }

eventually() {
    for _ in $(seq 300); do
        "$@" 2>/dev/null && return
        sleep 0.2
    done
    "$@"
}

# fails_with TEXT COMMAND...
fails_with() {
    local output
    ! output=$("${@:2}" 2>&1) && grep -- "$1" <<<"$output"
}

run_opencl() {
    [ "$(member gbctl run -v nearest queries=@query.csv points=@points.csv -o distance=d.npy \
        --backend opencl --no-fallback)" = 1 ]
}

launch_cuda() {
    member gbctl launch squares.cu --entry squares --threads 4 --group 4 --backend cpu out:16:out.bin &&
        [ "$(od -An -td4 out.bin | xargs)" = "0 1 4 9" ]
}

step "the library brings no GPU runtime"
add_packages "$debs"/libgpubridge*.deb
[ "$(dpkg-query -Wf '${db:Status-Status} ${Package}\n' |
    grep -cE '^installed .*(opencl|pocl|cuda|nvidia|blas)')" = 0 ]

step "installing starts the service"
add_packages pocl-opencl-icd g++ libopenblas0 pkg-config man-db
add_packages "$debs"/gpubridge_*.deb
has SubState running
systemctl is-enabled gpubridge
[ "$(stat -c %U "/proc/$(property MainPID)")" = gpubridge ]
faults=$(systemd-analyze verify gpubridge.service 2>&1)
[ -z "$faults" ]
systemd-analyze security --threshold=29 gpubridge | tail -n 1
man -w gbctl gpubridge gpubridged gpubridged.conf
gbctl devices

useradd --create-home --groups gpubridge member
useradd outsider
cd /home/member
printf '0,0\n5,5\n9,9\n' >points.csv
echo 4,6 >query.csv
echo '__global__ void squares(int *y) { y[threadIdx.x] = threadIdx.x * threadIdx.x; }' >squares.cu

step "a member of the group runs kernels, and nobody else"
gbctl kernel add "$examples/nearest/nearest.kernel"
run_opencl
member gbctl run -v matmul a=random:256,256 b=random:256,256 -o c=c.npy
# shellcheck disable=SC2046 # the flags are words
cc "$examples/client/sum.c" $(pkg-config --cflags --libs gpubridge) -o sum
member ./sum
fails_with "group gpubridge" runuser -u outsider -- gbctl status
fails_with PERMISSION_DENIED launch_cuda

step "a reload refuses a bad file, and applies a good one"
pid=$(property MainPID)
echo 'no_such_key = 1' >>$config
fails_with failed systemctl reload gpubridge
sed -i '$d; s/^#admin_group =.*/admin_group = member/' $config
systemctl reload gpubridge
eventually launch_cuda
eventually has SubState running
has MainPID "$pid"

step "a native plugin loads"
cp "$examples"/plugin/* .
cc -O2 -shared -fPIC normalize.c -lm -o normalize.so
member gbctl kernel add normalize.kernel
[ "$(member gbctl run normalize x=0,4 | xargs)" = "0 1" ]

step "the watchdog leaves a healthy daemon alone, and replaces a stuck one"
mkdir /run/systemd/system/gpubridge.service.d
printf '[Service]\nWatchdogSec=3s\n' >/run/systemd/system/gpubridge.service.d/watchdog.conf
systemctl daemon-reload
folder=$(stat -c %i /run/gpubridge)
systemctl restart gpubridge
pid=$(property MainPID)
sleep 7
has MainPID "$pid"
kill -STOP "$pid"
eventually has NRestarts 1
eventually has SubState running
logged --grep 'Watchdog timeout'
run_opencl
[ "$(stat -c %i /run/gpubridge)" = "$folder" ]
rm -r /run/systemd/system/gpubridge.service.d
systemctl daemon-reload

step "an upgrade restarts it, and keeps settings and kernels"
pid=$(property MainPID)
add_packages --reinstall "$debs"/gpubridge_*.deb
has SubState running
[ "$(property MainPID)" != "$pid" ]
run_opencl
launch_cuda

step "it stops cleanly, and a purge leaves nothing"
systemctl stop gpubridge
has Result success
journalctl -u gpubridge --no-pager -o cat
apt-get -qq purge -y gpubridge >/dev/null
for folder in /etc/gpubridge /var/lib/gpubridge /var/cache/gpubridge; do
    [ ! -e $folder ]
done

echo "the service works"
