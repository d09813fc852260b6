#!/bin/sh
# Uses an installed gpubridge as its users would.
#   install.sh BUILD         installs it first, into a folder that is not the build's prefix
#   install.sh --prefix DIR  finds it there
set -eu
source=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
daemon=
trap '[ -z "$daemon" ] || { kill "$daemon"; wait "$daemon"; }; rm -rf "$scratch"' EXIT
if [ "$1" = --prefix ]; then
    root=$(realpath "$2")
else
    root=$scratch/root
    meson install -C "$1" --no-rebuild --quiet --destdir "$root"
    export PKG_CONFIG_SYSROOT_DIR="$root"
    export PKG_CONFIG_ALLOW_SYSTEM_CFLAGS=1 PKG_CONFIG_ALLOW_SYSTEM_LIBS=1
fi
cd "$scratch"

installed() {
    find "$root" -name "$1" | grep . || { echo "$1 is not installed" >&2 && exit 1; }
}
for name in gpubridge.proto inference.proto health.proto gpubridged.conf gpubridged.conf.5; do
    installed "$name" >/dev/null
done
[ -z "$(find "$root" -name '*scripted*' -o -name '*stand-in*')" ]

PATH=$(dirname "$(installed gpubridged)"):$PATH
libdir=$(dirname "$(installed libgpubridge.so)")
export PKG_CONFIG_PATH="$libdir/pkgconfig" LD_LIBRARY_PATH="$libdir"
export GPUBRIDGE_URL="ipc://$scratch/gb.sock"

cp "$source/examples/client/sum.c" "$source"/examples/plugin/* .
# shellcheck disable=SC2046 # the flags are words
{
    cc -std=c99 -Wall -Wextra -pedantic -Werror sum.c $(pkg-config --cflags --libs gpubridge) -o sum
    c++ -x c++ -Wall -Wextra -Werror sum.c $(pkg-config --cflags --libs gpubridge) -o sum++
    echo '#include <gpubridge_kernel.h>' | c++ -x c++ -fsyntax-only $(pkg-config --cflags gpubridge) -
    cc -O3 -shared -fPIC normalize.c $(pkg-config --cflags gpubridge) -lm -o normalize.so
}

gpubridged --listen "$GPUBRIDGE_URL" --state-dir state --set daemon.backend=cpu &
daemon=$!
while [ ! -S gb.sock ] && kill -0 "$daemon"; do sleep 0.02; done
[ "$(./sum)" = "6 and 60, on cpu:0" ]
[ "$(./sum++)" = "6 and 60, on cpu:0" ]
gbctl kernel add normalize.kernel
[ "$(gbctl run normalize x=0,4)" = "$(printf '0\n1')" ]

# completes LINE WORDS: bash offers those words at the end of the line.
completes() {
    offered=$(COMP_LINE=$1 COMP_POINT=${#1} bash -c '. "$0"; _gbctl; echo "${COMPREPLY[*]}"' \
        "$(find "$root" -path '*/bash-completion/*' -name gbctl)")
    [ "$offered" = "$2" ] || { echo "'$1' completes to '$offered', not '$2'" >&2 && exit 1; }
}
completes 'gbctl ker' kernel
completes 'gbctl --timeout 1s kernel sh' show
completes 'gbctl run --dry' --dry-run
completes 'gbctl run norm' normalize
completes 'gbctl run --device cp' cpu:0
completes 'gbctl run --device cpu:' 0
completes 'gbctl run -o c=c.npy vector-add b' b=
completes 'gbctl kernel add normalize.k' normalize.kernel
