"""The man page and the bash completion, which the build generates from the command table."""

import os
import re
import subprocess

import pytest

from harness.program import REPOSITORY_ROOT

MAN_PAGE_PATH = REPOSITORY_ROOT / "build/tidemark.1"
COMPLETION_PATH = REPOSITORY_ROOT / "build/tidemark.bash"
COMPLETION_DRIVER = """
source "$1"
COMP_LINE=$2 COMP_POINT=${#2} COMP_WORDS=("${@:4}") COMP_CWORD=$(($# - 4))
set -u
_tidemark_complete tidemark "$3"
printf '%s\\n' "${COMPREPLY[@]}"
"""


def list_commands(program) -> list[str]:
    """Returns each command of `tidemark --help`, with its action if it has one."""
    return re.findall(r"^  ([a-z-]+(?: [a-z-]+)?) +[A-Z]", program.run("--help").stdout, re.MULTILINE)


def complete_line(line: str, directory) -> set[str]:
    """Calls the completion function with the cursor at the end of `line`, which is split as bash splits it."""
    words = re.findall(r"[=:]|[^\s=:]+|(?<= )$", line)
    arguments = [COMPLETION_PATH, line, words[-1].strip("=:"), *words]
    options = {"cwd": directory, "env": {"PATH": os.environ["PATH"]}, "capture_output": True, "text": True}
    result = subprocess.run(["bash", "-c", COMPLETION_DRIVER, "bash", *arguments], check=True, **options)
    assert result.stderr == ""
    return set(result.stdout.splitlines()) - {""}


def test_man_page_renders_without_warnings_and_contains_the_help(program):
    command = ["groff", "-man", "-ww", "-Tutf8", "-P-cbou", "-rLL=300n", MAN_PAGE_PATH]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stderr == ""
    page = " ".join(result.stdout.split())
    names = {command.split()[0] for command in list_commands(program)}
    assert {"run", "rejects"} <= names
    for name in names:
        for line in re.findall(r"^  .*", program.run(name, "--help").stdout, re.MULTILINE):
            assert " ".join(line.split()) in page


def test_completion_passes_shellcheck():
    subprocess.run(["shellcheck", COMPLETION_PATH], check=True)


def test_completion_offers_the_commands_and_options_of_the_help(program, tmp_path):
    commands = list_commands(program)
    names = {command.split()[0] for command in commands}
    assert complete_line("tidemark ", tmp_path) == names
    for name in names:
        variants = [command for command in commands if command.split()[0] == name]
        if variants != [name]:
            assert complete_line(f"tidemark {name} ", tmp_path) == {variant.split()[1] for variant in variants}
        options = set().union(*(complete_line(f"tidemark {variant} --", tmp_path) for variant in variants))
        assert options == set(re.findall(r"^  (--[a-z-]+)", program.run(name, "--help").stdout, re.MULTILINE))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("tidemark rej", {"rejects"}),
        ("tidemark --v", {"--version"}),
        ("tidemark --log-format json rejects rep", {"replay"}),
        ("tidemark run ", {"my config.yaml", "data"}),
        ("tidemark run c.yaml --dry", {"--dry-run"}),
        ("tidemark run --limit ", set()),
        ("tidemark run --log-format j", {"json"}),
        ("tidemark run --set A=b:c m", {"my config.yaml"}),
        ("tidemark run --set A= m", {"my config.yaml"}),
        ("tidemark init --file r", {"rows.jsonl"}),
        ("tidemark init --file=", {"my config.yaml", "data", "rows.jsonl"}),
        ("tidemark init --brokers host:", set()),
        ("tidemark produce c.yaml r", {"rows.jsonl"}),
        ("tidemark offsets set c.yaml ", {"earliest", "latest"}),
        ("tidemark history c.yaml dim -- --", set()),
        ("tidemark unknown ", set()),
    ],
)
def test_completion_depends_on_the_position(tmp_path, line, expected):
    (tmp_path / "data").mkdir()
    (tmp_path / "my config.yaml").touch()
    (tmp_path / "rows.jsonl").touch()
    assert complete_line(line, tmp_path) == expected
