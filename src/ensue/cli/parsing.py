"""From the words of a command line to a command's name and options."""

from argparse import ArgumentParser
from typing import NoReturn

from ensue import __version__
from ensue.cli.options import COMMANDS
from ensue.cli.reading import gather_reading
from ensue.errors import EnsueError


class UsageError(EnsueError):
    """The command line itself is wrong."""


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see {self.prog} --help")


def parse(arguments: list[str]) -> tuple[str, dict[str, object]]:
    """The command's name and its options. For --help, this prints and exits."""
    top = _Parser("ensue", description="Learn what comes next from logs of events.")
    top.add_argument("--version", action="version", version=f"ensue {__version__}")
    commands = top.add_subparsers(metavar="COMMAND", required=True)
    for name, add_options in COMMANDS.items():
        summary = add_options.__doc__
        add_options(commands.add_parser(name, help=summary, description=summary))
    if not arguments or arguments[0] not in COMMANDS:
        top.parse_args(arguments[:1] or ["--help"])
    # Only the command's own parser can take options between the symbols or files.
    options = commands.choices[arguments[0]].parse_intermixed_args(arguments[1:])
    return arguments[0], gather_reading(vars(options))
