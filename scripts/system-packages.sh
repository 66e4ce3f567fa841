#!/bin/sh
# Sees to what the system must supply: any of pango, noto, openmp, postgres, chromium and nginx.
# As root on Debian or Ubuntu it installs what is missing; elsewhere it names the command.
set -eu

present() {
    case $1 in
        pango) .venv/bin/python -c 'import weasyprint' ;;
        noto) fc-list 'Noto Sans' | grep . ;;  # Tests of what fits on a page assume this font.
        openmp) .venv/bin/python -c 'import lightgbm' ;;
        postgres) command -v initdb || ls /usr/lib/postgresql/*/bin/initdb ;;
        chromium) command -v chromedriver ;;
        nginx) { command -v nginx || ls /usr/sbin/nginx; } && command -v openssl ;;
    esac >/dev/null 2>&1
}

apt="" dnf="" brew=""
for need in "$@"; do
    present "$need" && continue
    case $need in
        pango)
            apt="$apt libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0"
            dnf="$dnf pango" brew="$brew pango" ;;
        noto)
            apt="$apt fontconfig fonts-noto-core"
            dnf="$dnf fontconfig google-noto-sans-fonts" brew="$brew fontconfig font-noto-sans" ;;
        openmp) apt="$apt libgomp1" dnf="$dnf libgomp" brew="$brew libomp" ;;
        postgres) apt="$apt postgresql" dnf="$dnf postgresql-server" brew="$brew postgresql" ;;
        chromium)
            apt="$apt chromium chromium-driver"
            dnf="$dnf chromium chromedriver" brew="$brew chromium chromedriver" ;;
        nginx) apt="$apt nginx-light openssl" dnf="$dnf nginx openssl" brew="$brew nginx openssl" ;;
    esac
done
[ -z "$apt" ] && exit 0

if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
    echo "Installing$apt"
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $apt >/dev/null
else
    echo "Install these first, then run make again:" >&2
    echo "  Debian or Ubuntu:  sudo apt-get install$apt" >&2
    echo "  Fedora:            sudo dnf install$dnf" >&2
    echo "  macOS:             brew install$brew" >&2
    exit 1
fi
