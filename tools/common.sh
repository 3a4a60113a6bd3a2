# Shared by the scripts that set up an environment.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

say() { printf '%s\n' "$*" >&2; }

site_packages() { "$1/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'; }

# q2cli from Debian brings no `qiime` command that sees an environment's plugins.
add_launcher() {
    printf '#!/bin/sh\nexec "%s" -m q2cli "$@"\n' "$1/bin/python" >"$1/bin/qiime"
    chmod +x "$1/bin/qiime"
}
