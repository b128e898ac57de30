#!/usr/bin/env bash
# Installs whichever of the named programs are missing: venv, node, chromium, firefox, dot, or a
# command whose package has its name.
set -euo pipefail

python=${PYTHON:-python3}

has() {
    for program in "$@"; do
        command -v "$program" >/dev/null && return 0
    done
    return 1
}

# Ubuntu has its browsers only as snaps, which need a running snapd.
is_ubuntu() { grep -qsE '^ID(_LIKE)?=.*ubuntu' /etc/os-release; }

missing=()
wants_playwrights_chromium=false
for wanted in "$@"; do
    case $wanted in
    venv) "$python" -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv) ;;
    node) has npm || missing+=(nodejs npm) ;;
    chromium)
        has "${CHROMIUM:-chromium}" chromium-headless-shell chromium-browser google-chrome && continue
        if has apt-get && ! is_ubuntu; then
            missing+=(chromium-headless-shell)
        else
            wants_playwrights_chromium=true
        fi
        ;;
    firefox)
        has firefox firefox-esr && continue
        if is_ubuntu; then missing+=(firefox); else missing+=(firefox-esr); fi
        ;;
    dot) has dot || missing+=(graphviz) ;;
    *) has "$wanted" || missing+=("$wanted") ;;
    esac
done

if [ ${#missing[@]} -gt 0 ]; then
    if ! has apt-get || { [ "$(id -u)" -ne 0 ] && ! has sudo; }; then
        echo "This needs: ${missing[*]}. Install that with your package manager, and run make again." >&2
        exit 1
    fi
    apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    [ "$(id -u)" -eq 0 ] || apt=(sudo "${apt[@]}")
    echo "Installing ${missing[*]} with apt-get"
    "${apt[@]}" update
    "${apt[@]}" install --yes --no-install-recommends "${missing[@]}"
fi

if $wants_playwrights_chromium && ! "$python" -c 'from tests.browser.chromium import chromium
with chromium(): pass' 2>/dev/null; then
    "$python" -m playwright install --with-deps --only-shell chromium
fi
