# Shared by the scripts that set up an environment.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

say() { printf '%s\n' "$*" >&2; }

on_debian_12() { grep -qsx 'VERSION_CODENAME=bookworm' /etc/os-release; }

# Install those of the Debian packages that are missing.
apt_install() {
    local package missing=() sudo=()
    for package; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || sudo=(sudo)
    say "Installing from apt: ${missing[*]}"
    # One unreachable source fails the update, though the others may hold all that is needed.
    "${sudo[@]}" apt-get -qq update >&2 || true
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq install --no-install-recommends "${missing[@]}" >&2
}

# `once PREFIX FUNCTION` runs it, unless it has run there for this checkout as it now stands.
once() {
    local stamp=$1/.q2-kmer-embed state
    state=$({ echo "$root"; cat "$root/pyproject.toml" "$root/tools/common.sh" "$0"; } | cksum)
    [[ $(cat "$stamp" 2>/dev/null) == "$state" ]] && return
    "$2" >&2
    echo "$state" >"$stamp"
}

# q2cli from Debian brings no `qiime` command that sees a venv's plugins.
add_launcher() {
    printf '#!/bin/sh\nexec "%s" -m q2cli "$@"\n' "$1/bin/python" >"$1/bin/qiime"
    chmod +x "$1/bin/qiime"
}
