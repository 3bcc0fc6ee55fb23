# shellcheck shell=bash
# Functions shared by the test scripts. Source this file from the repository root.

source deploy/packages.sh

# Adds pytest, ruff and mypy to PATH. Their virtual environment is cached per Python version and requirements.txt.
use_python_tools() {
    local cache_directory=${XDG_CACHE_HOME:-$HOME/.cache}/tidemark
    local python venv
    python=python$(<.python-version)
    venv=$cache_directory/venv-$({ "$python" --version && cat tests/requirements.txt; } | sha256sum | cut -c 1-12)
    mkdir -p "$cache_directory"
    (
        flock 9
        [[ ! -e $venv/.complete ]] || exit 0
        echo "Installing the Python tools in $venv" >&2
        "$python" -m venv --clear "$venv"
        "$venv/bin/pip" install --quiet --no-compile --requirement tests/requirements.txt
        touch "$venv/.complete"
    ) 9>"$cache_directory/venv.lock"
    PATH=$venv/bin:$PATH
}

# configure_build BUILD_DIRECTORY [CMAKE_OPTION...]
configure_build() {
    cmake -S . -B "$@" -G Ninja --log-level=WARNING -DTIDEMARK_WERROR=ON >/dev/null
}

configure_main_build() {
    configure_build build -DCMAKE_BUILD_TYPE=RelWithDebInfo -DTIDEMARK_TESTS=ON
}

heading() {
    printf '\n== %s (at %d s)\n' "$1" "$SECONDS"
}
