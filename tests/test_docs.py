"""The shell examples in the docs. The Python ones run as doctests."""

import doctest
import io
import re
import shlex
from pathlib import Path

import pytest

from ensue.cli import run

ROOT = Path(__file__).parents[1]
PAGES = [
    "command-line",
    "choosing",
    "simulations",
    "detecting",
    "watching",
    "forecasting",
    "report",
]


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{page}.md" for page in PAGES)])
def test_the_commands_on_a_page_work(page, capsys, monkeypatch):
    steps = ["Open", "Assign", "Work", "Close"]
    rows = [
        f"{case},{step},2024-01-0{day}" for case in range(20) for day, step in enumerate(steps, 1)
    ]
    Path("tickets.csv").write_text("\n".join(["case,activity,timestamp", *rows]))
    text, names = (ROOT / page).read_text("utf-8"), {}
    for example in doctest.DocTestParser().get_examples(text) * ("write_text" in text):
        exec(example.source, names)  # it writes the files that the commands read
    commands = re.findall(r"^ensue (.*)", text, re.MULTILINE)
    assert commands
    for command in commands:
        printed = ""
        for stage in command.split("| ensue"):
            monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(printed.encode())))
            capsys.readouterr()
            assert run(shlex.split(stage)) == 0
            printed = capsys.readouterr().out
        assert printed or " -o " in command


def test_the_demo_prints_what_the_readme_shows(capsys):
    assert run(["demo"]) == 0
    [shown] = re.findall(r"```text\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    assert shown in capsys.readouterr().out
