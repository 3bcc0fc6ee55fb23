# shellcheck shell=bash
# Functions that install system packages on Debian 12 and Ubuntu 24.04. Source this file.
# The GCC, CMake, Python, Java and Maven of those releases are too old, so the user must install them: see the README.

BUILD_PACKAGES=(
    libc6-dev ninja-build pkg-config tzdata
    libavro-dev libbz2-dev libcsv-dev libcurl4-openssl-dev libgmp-dev libicu-dev libjansson-dev liblzma-dev libmd-dev
    libmicrohttpd-dev libpq-dev librdkafka-dev libsnappy-dev libssl-dev libxxhash-dev libyaml-dev libzstd-dev
    unixodbc-dev zlib1g-dev
)

run_as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

is_installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) == installed* ]]
}

# Installs each listed package that is missing. Prints apt's output only on failure.
install_packages() {
    local package output missing=()
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ! command -v apt-get >/dev/null; then
        echo "apt-get is not available; assuming that these packages are installed: ${missing[*]}" >&2
        return 0
    fi
    echo "Installing ${missing[*]}" >&2
    local apt=(run_as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -y -o DPkg::Lock::Timeout=300)
    # Ignore the status of `update`: it fails if any source is broken, even one that the installation does not need.
    if ! output=$("${apt[@]}" update 2>&1; "${apt[@]}" install --no-install-recommends "${missing[@]}" 2>&1); then
        echo "$output" >&2
        return 1
    fi
}

install_build_packages() {
    install_packages "${BUILD_PACKAGES[@]}"
}

install_demo_packages() {
    install_packages "${BUILD_PACKAGES[@]}" postgresql
}

install_test_packages() {
    install_packages "${BUILD_PACKAGES[@]}" postgresql pgbouncer libcmocka-dev shellcheck git openssl \
        mariadb-server-core odbc-mariadb odbc-postgresql libsqliteodbc \
        clang-22 libclang-rt-22-dev clang-format-22 clang-tidy-22
}
