"""The configs, links and commands in the documentation."""

import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from harness.process import TIMEOUT_SECONDS
from harness.program import REPOSITORY_ROOT
from harness.records import TIMESTAMP_TYPE, make_record_schema, make_timestamp
from harness.rows import make_row

PAGES = [REPOSITORY_ROOT / "README.md", *sorted(REPOSITORY_ROOT.glob("docs/*.md"))]
CODE_BLOCK_PATTERN = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
CONNECTION_SETTINGS = (
    "postgres: dbname=warehouse\nkafka: {bootstrap.servers: 'localhost:9092'}\nregistry: http://localhost:8081\n"
)


def read_code_blocks(page: Path, language: str) -> list[str]:
    return [text for name, text in CODE_BLOCK_PATTERN.findall(page.read_text()) if name == language]


def list_example_configs() -> list:
    return [
        pytest.param(text, id=f"{page.name}-{index}")
        for page in PAGES
        for index, text in enumerate(read_code_blocks(page, "yaml"))
        if text.startswith(("postgres:", "dimensions:"))
    ]


def check_offline(program, path: Path) -> None:
    defaults = {"DATABASE_URL": "dbname=warehouse", "REGISTRY_URL": "http://localhost:8081"}
    names = re.findall(r"\$\{(\w+)}", path.read_text())
    env = {name: defaults.get(name, "dbname=source" if name.endswith("_URL") else "example") for name in names}
    program.run("check", path, "--offline", env=env)


@pytest.mark.parametrize("text", list_example_configs())
def test_documented_config_is_valid(program, text):
    path = program.working_directory / "tidemark.yaml"
    missing_settings = {
        name: value for name, value in yaml.safe_load(CONNECTION_SETTINGS).items() if name not in yaml.safe_load(text)
    }
    path.write_text((yaml.safe_dump(missing_settings) if text.startswith("dimensions:") else "") + text)
    check_offline(program, path)


@pytest.mark.parametrize(
    "name",
    [str(path.relative_to(REPOSITORY_ROOT)) for path in sorted(REPOSITORY_ROOT.glob("deploy/*/*.yaml"))],
)
def test_deploy_config_is_valid(program, name):
    check_offline(program, REPOSITORY_ROOT / name)


def read_prose(page: Path) -> str:
    return CODE_BLOCK_PATTERN.sub("", page.read_text())


def list_anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", read_prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_relative_links_resolve():
    broken_links = []
    for page in PAGES:
        for link in re.findall(r"]\((?!\w+:)([^)\s]+)\)", read_prose(page)):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in list_anchors(target)):
                broken_links.append(f"{page.name}: {link}")
    assert broken_links == []


def test_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"](docs/{page.name}) |" not in PAGES[0].read_text()] == []


def test_getting_started_commands_load_a_dimension(create_pipeline, program):
    pipeline = create_pipeline(
        schema=make_record_schema("Employee", id="long", v="string", updated_at=TIMESTAMP_TYPE), table="dw.employee"
    )
    pipeline.send(
        make_row(1, "Sales", 1),
        make_row(1, "Research", 2),
    )
    pipeline.kafka.flush()
    (program.working_directory / "bin").mkdir()
    (program.working_directory / "bin/tidemark").symlink_to(program.binary)
    env = {
        "PATH": f"{program.working_directory / 'bin'}:{os.environ['PATH']}",
        "DATABASE_URL": pipeline.database.get_url(),
        "TOPIC": pipeline.topic,
        "BROKERS": pipeline.kafka.address,
        "REGISTRY": pipeline.registry.url,
    }

    def run_commands(commands: str) -> None:
        subprocess.run(
            ["bash", "-exc", commands], cwd=program.working_directory, env=env, check=True, timeout=TIMEOUT_SECONDS
        )

    *load_commands, reset_commands = read_code_blocks(REPOSITORY_ROOT / "docs/getting-started.md", "sh")
    run_commands("".join(load_commands))
    assert pipeline.read_history() == [
        (1, make_timestamp(1), make_timestamp(2), "Sales"),
        (1, make_timestamp(2), None, "Research"),
    ]
    assert pipeline.query("select v from dw.employee_current") == [("Research",)]
    run_commands(reset_commands)
    assert pipeline.read_offsets() == {}
