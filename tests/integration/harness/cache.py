"""External tools, installed on first use and cached between test runs."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

CACHE_DIRECTORY = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tidemark"
DEPENDENCY_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0"
# dlt 1.34 and metricflow, a dependency of dbt 1.12, do not support Python 3.15.
TOOL_PYTHON_VERSION = "3.14"


def install_cached(name: str, cache_key: str, install: Callable[[Path], None]) -> Path:
    """Returns a directory that `install` populates once per `cache_key`. A file lock serializes concurrent callers."""
    CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
    directory = CACHE_DIRECTORY / f"{name}-{hashlib.sha256(cache_key.encode()).hexdigest()[:12]}"
    with open(CACHE_DIRECTORY / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (directory / ".complete").exists():
            shutil.rmtree(directory, ignore_errors=True)
            install(directory)
            (directory / ".complete").touch()
    return directory


def install_jars(name: str) -> Path:
    """Returns the directory that contains the runtime dependencies of jars/NAME.xml."""
    pom = Path(__file__).parent / "jars" / f"{name}.xml"

    def copy_dependencies(directory: Path) -> None:
        options = ["-DincludeScope=runtime", f"-DoutputDirectory={directory}"]
        goal = f"{DEPENDENCY_PLUGIN}:copy-dependencies"
        subprocess.run(["mvn", "--batch-mode", "--quiet", "-f", pom, goal, *options], check=True)

    return install_cached(name, pom.read_text(), copy_dependencies)


def install_conda_package(name: str, package: str) -> Path:
    """Returns the bin directory of an environment that contains `package` from conda-forge."""

    def create_environment(directory: Path) -> None:
        options = ["--quiet", "--yes", "--override-channels", "--channel=conda-forge", f"--prefix={directory}"]
        subprocess.run(["micromamba", "create", *options, package], check=True)

    return install_cached(name, package, create_environment) / "bin"


def find_tool_python() -> Path:
    """Returns an interpreter of TOOL_PYTHON_VERSION: the one on PATH, or else one from conda-forge."""
    name = f"python{TOOL_PYTHON_VERSION}"
    if path := shutil.which(name):
        return Path(path)
    if not shutil.which("micromamba"):
        raise FileNotFoundError(f"the compared tools require {name}, but neither {name} nor micromamba is on PATH")
    return install_conda_package("python", f"python={TOOL_PYTHON_VERSION}") / name


def install_python_tool(name: str, *requirements: str) -> Path:
    """Returns the bin directory of a separate virtual environment that contains `requirements`."""
    python = find_tool_python()
    version = subprocess.check_output([python, "-c", "import sys; print(sys.version)"], text=True).strip()

    def create_environment(directory: Path) -> None:
        subprocess.run([python, "-m", "venv", directory], check=True)
        subprocess.run([directory / "bin/pip", "install", "--quiet", "--no-compile", *requirements], check=True)

    return install_cached(name, " ".join([version, *requirements]), create_environment) / "bin"


def install_dbt() -> Path:
    """Returns the path of `dbt`, installed with its PostgreSQL adapter."""
    # A source build of this package downloads from outside PyPI, so pip must select a version that has a wheel.
    only_binary = "--only-binary=dbt-core-experimental-parser"
    return install_python_tool("dbt", only_binary, "dbt-core~=1.12.0", "dbt-postgres~=1.11.0") / "dbt"


def install_mysql() -> Path:
    """Returns the path of `mysqld`. It comes from conda-forge, because Debian has only MariaDB."""
    return install_conda_package("mysql", "mysql-server=9.6") / "mysqld"


def install_promtool() -> Path:
    """Returns the path of `promtool`. The package is only extracted, because installing it would start Prometheus."""

    def extract_package(directory: Path) -> None:
        directory.mkdir()
        # Debian 12 ships promtool in the prometheus package.
        has_own_package = subprocess.run(["apt-cache", "show", "promtool"], capture_output=True).stdout
        package_name = "promtool" if has_own_package else "prometheus"
        subprocess.run(["apt-get", "download", "-qq", package_name], cwd=directory, check=True)
        (package,) = directory.glob("*.deb")
        subprocess.run(["dpkg", "--extract", package, directory], check=True)

    return install_cached("promtool", "", extract_package) / "usr/bin/promtool"
