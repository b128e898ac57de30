#!/usr/bin/env bash
# Installs whichever of the named programs are missing: venv, node, chromium, firefox, dot, zsh.
set -euo pipefail

has() {
    for program in "$@"; do
        command -v "$program" >/dev/null && return 0
    done
    return 1
}

missing=()
for wanted in "$@"; do
    case $wanted in
    venv) "${PYTHON:-python3}" -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv) ;;
    node) has npm || missing+=(nodejs npm) ;;
    chromium) has "${CHROMIUM:-chromium}" chromium-browser google-chrome || missing+=(chromium) ;;
    firefox) has firefox firefox-esr || missing+=(firefox-esr) ;;
    dot) has dot || missing+=(graphviz) ;;
    *) has "$wanted" || missing+=("$wanted") ;;
    esac
done
[ ${#missing[@]} -gt 0 ] || exit 0

if ! has apt-get || { [ "$(id -u)" -ne 0 ] && ! has sudo; }; then
    echo "This needs: ${missing[*]}. Install that with your package manager, and run make again." >&2
    echo "For a Chrome or Chromium that is not on PATH, set CHROMIUM to its executable." >&2
    exit 1
fi

apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
[ "$(id -u)" -eq 0 ] || apt=(sudo "${apt[@]}")
echo "Installing ${missing[*]} with apt-get"
"${apt[@]}" update
"${apt[@]}" install --yes --no-install-recommends "${missing[@]}"
