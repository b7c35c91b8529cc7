# shellcheck shell=bash
# What the other scripts install. Each function does nothing where its tools are there already.

readonly KUBERNETES_VERSION=1.34.3
readonly RUFF_VERSION=0.16
readonly CACHE=${BERTH_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/berth}

missing_packages=()
lists_are_fresh=false

say() { printf '%s\n' "$*" >&2; }
have() { command -v "$1" >/dev/null; }

# Shows a command's output only when it fails.
quietly() {
    local output
    output=$("$@" 2>&1) && return
    say "$output"
    return 1
}

need_program() { have "$1" || missing_packages+=("${2:-$1}"); }
need_library() { pkg-config --exists "$1" 2>/dev/null || missing_packages+=("$2"); }

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        sudo "$@"
    fi
}

refresh_lists() {
    $lists_are_fresh || as_root apt-get -qq update >&2 || return
    lists_are_fresh=true
}

install_missing() {
    ((${#missing_packages[@]})) || return 0
    if ! have apt-get || ! { ((EUID == 0)) || have sudo; }; then
        say "Install these Debian packages, or your system's equivalents, and run this again: ${missing_packages[*]}"
        return 1
    fi
    say "Installing ${missing_packages[*]}"
    refresh_lists || return
    quietly as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends "${missing_packages[@]}" || return
    missing_packages=()
}

need_build_tools() {
    need_program cc gcc
    cc -E - <<<'#include <argp.h>' &>/dev/null || missing_packages+=(libc6-dev)
    need_program make
    need_program cmake
    need_program pkg-config pkgconf
    need_library glib-2.0 libglib2.0-dev
    need_library yajl libyajl-dev
    need_library yaml-0.1 libyaml-dev
    need_library libevent_openssl libevent-dev
    need_library openssl libssl-dev
    need_library zlib zlib1g-dev
    need_library sqlite3 libsqlite3-dev
    need_library libnghttp2 libnghttp2-dev
    need_library libprotobuf-c libprotobuf-c-dev
    need_program protoc-c protobuf-c-compiler
}

need_node_tools() {
    local name
    for name in containerd runc iptables; do
        need_program "$name"
    done
    need_program ip iproute2
    need_program nft nftables
    need_program busybox busybox-static
    [[ -e /usr/lib/cni/bridge ]] || missing_packages+=(containernetworking-plugins)
}

need_test_build_tools() {
    need_library cmocka libcmocka-dev
    need_program ninja ninja-build
    need_program python3
    need_program clang
    compgen -G "/usr/lib/llvm-*/lib/clang/*/lib/linux/libclang_rt.fuzzer-*" >/dev/null || missing_packages+=(libclang-rt-dev)
}

need_test_tools() {
    local name
    for name in openssl clang-format clang-tidy mypy shellcheck chromium eslint strace git file zsh fish; do
        need_program "$name"
    done
    need_program tsc node-typescript
    need_program groff groff-base
    need_program dpkg-shlibdeps dpkg-dev
    need_node_tools
    [[ -e /usr/share/zoneinfo/UTC ]] || missing_packages+=(tzdata)
}

# provide_server PROGRAM PACKAGE: unpacks Debian's package, because installing it would start a service.
provide_server() {
    local folder=$CACHE/$1
    PATH=$PATH:$folder/usr/bin:$folder/usr/sbin
    have "$1" && return
    say "Unpacking $1 into $folder"
    have apt-get || return
    refresh_lists || true # The download takes no root, and the lists at hand may do.
    rm -rf "$folder" "$folder.new" && mkdir -p "$folder.new" &&
        (cd "$folder.new" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$2" &&
            dpkg-deb --extract "$2"_*.deb . && rm "$2"_*.deb) &&
        mv "$folder.new" "$folder"
}

# from_conda_forge FOLDER ARGUMENT...
from_conda_forge() {
    local folder=$1 client
    shift
    [[ -e $folder/complete ]] && return
    for client in micromamba mamba conda; do
        have $client || continue
        say "Installing ${folder##*/} into $CACHE"
        rm -rf "$folder"
        $client create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "$@" >&2 &&
            touch "$folder/complete"
        return
    done
    say "Debian has no package of ${folder##*/}. Install micromamba, mamba or conda to get it from conda-forge."
    return 1
}

provide_kubernetes() {
    [[ -n ${KUBE_BIN:-} ]] && return
    local folder=$CACHE/kubernetes-$KUBERNETES_VERSION
    from_conda_forge "$folder" kubernetes-{server,client,node}=$KUBERNETES_VERSION kubernetes-helm &&
        export KUBE_BIN=$folder/bin
}

# ruff needs no Python, though its package asks for one.
provide_ruff() {
    local folder=$CACHE/ruff-$RUFF_VERSION
    from_conda_forge "$folder" --no-deps ruff=$RUFF_VERSION && PATH=$folder/bin:$PATH
    have ruff
}
