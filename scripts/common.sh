# shellcheck shell=bash
# What the other scripts share. Sourcing it moves to the top of the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

BUILD_PACKAGES=(
    build-essential meson ninja-build pkg-config python3 protobuf-c-compiler libprotobuf-c-dev
    libuv1-dev libnng-dev libinih-dev libjansson-dev libxxhash-dev ocl-icd-opencl-dev
    pocl-opencl-icd libopenblas-dev libclblast-dev libnghttp2-dev libhttp-parser-dev libmbedtls-dev
    libseccomp-dev libsystemd-dev
)
# shellcheck disable=SC2034 # for the scripts that source this
TEST_PACKAGES=(libcriterion-dev nng-utils oclgrind protobuf-compiler python3-numpy systemd)

say() {
    printf '\n== %s\n' "$*" >&2
}

# Installs the build's packages and the named ones, as far as they are missing.
install_packages() {
    local package missing=() as_root=()
    if ! command -v dpkg-query >/dev/null; then
        say "This is not Debian; it needs the equivalents of: ${BUILD_PACKAGES[*]} $*"
        return
    fi
    for package in "${BUILD_PACKAGES[@]}" "$@"; do
        [ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    say "Installing the missing packages: ${missing[*]}"
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get -qq update
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# build FOLDER [MESON OPTION]...
build() {
    local folder=$1 again=()
    shift
    say "Building in $folder/"
    [ ! -f "$folder/build.ninja" ] || again=(--reconfigure)
    if [ $# -gt 0 ] || [ ${#again[@]} = 0 ]; then
        quietly meson setup "${again[@]}" "$folder" "$@"
    fi
    quietly ninja -C "$folder"
}

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        printf '%s\n' "$output" >&2
        return 1
    }
}
