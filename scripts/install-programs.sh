#!/usr/bin/env bash
# Installs whichever of the programs that the tests drive are missing.
set -euo pipefail

has() {
    for program in "$@"; do
        command -v "$program" >/dev/null && return 0
    done
    return 1
}

missing=()
has "${CHROMIUM:-chromium}" chromium-browser google-chrome || missing+=(chromium)
has dot || missing+=(graphviz)
has zsh || missing+=(zsh)
[ ${#missing[@]} -gt 0 ] || exit 0

if ! has apt-get || { [ "$(id -u)" -ne 0 ] && ! has sudo; }; then
    echo "The tests need: ${missing[*]}. Install that with your package manager, and run make again." >&2
    echo "For a Chrome or Chromium that is not on PATH, set CHROMIUM to its executable." >&2
    exit 1
fi

apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
[ "$(id -u)" -eq 0 ] || apt=(sudo "${apt[@]}")
echo "Installing ${missing[*]} with apt-get"
"${apt[@]}" update
"${apt[@]}" install --yes "${missing[@]}"
