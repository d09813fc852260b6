#!/bin/sh
# Installs into a scratch folder, which is not the prefix that the build was made for, and uses
# gpubridge from there: install.sh BUILD SOURCE
set -eu
scratch=$(mktemp -d)
daemon=
trap '[ -z "$daemon" ] || { kill "$daemon"; wait "$daemon"; }; rm -rf "$scratch"' EXIT
meson install -C "$1" --no-rebuild --quiet --destdir "$scratch/root"
cd "$scratch"

PATH=$(dirname "$(find "$scratch/root" -name gpubridged -type f)"):$PATH
libdir=$(dirname "$(find "$scratch/root" -name libgpubridge.so)")
export PKG_CONFIG_PATH="$libdir/pkgconfig" PKG_CONFIG_SYSROOT_DIR="$scratch/root"
export PKG_CONFIG_ALLOW_SYSTEM_CFLAGS=1 PKG_CONFIG_ALLOW_SYSTEM_LIBS=1
export LD_LIBRARY_PATH="$libdir" GPUBRIDGE_URL="ipc://$scratch/gb.sock"
[ -z "$(find root -name '*scripted*' -o -name '*stand-in*')" ]

cp "$2/examples/client/sum.c" "$2"/examples/plugin/* .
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
