"""The shell examples in the docs. The Python ones run as doctests."""

import re
import shlex
from pathlib import Path

import pytest

from ensue.cli import run

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    "page", ["README.md", "docs/command-line.md", "docs/choosing.md", "docs/simulations.md"]
)
def test_the_commands_on_a_page_work(page, capsys):
    steps = ["Open", "Assign", "Work", "Close"]
    rows = [
        f"{case},{step},2024-01-0{day}" for case in range(20) for day, step in enumerate(steps, 1)
    ]
    Path("tickets.csv").write_text("\n".join(["case,activity,timestamp", *rows]))
    commands = re.findall(r"^ensue (.*)", (ROOT / page).read_text("utf-8"), re.MULTILINE)
    commands = [command for command in commands if re.search("tickets|simulate|\\.ensue", command)]
    assert commands
    for command in commands:
        assert run(shlex.split(command)) == 0
        assert capsys.readouterr().out or " -o " in command


def test_the_demo_prints_what_the_readme_shows(capsys):
    assert run(["demo"]) == 0
    [shown] = re.findall(r"```text\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    assert shown in capsys.readouterr().out
