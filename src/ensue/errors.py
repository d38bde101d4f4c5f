"""The errors that ensue raises. Each message names the cause and the remedy."""

from collections.abc import Hashable
from numbers import Integral, Real


class EnsueError(ValueError):
    """The base of all of ensue's errors."""


class DataError(EnsueError):
    """The events, or the file that holds them, cannot be used as given."""


class SettingError(EnsueError):
    """An argument is out of range, or the job is past a stated limit."""


class NotFittedError(EnsueError, AttributeError):
    """The model has learned nothing yet. As an AttributeError, it lets `hasattr` work."""


class ModelFileError(EnsueError):
    """A model file cannot be opened."""


class ForeignFileError(ModelFileError):
    """The file is not a model file."""


class TruncatedFileError(ModelFileError):
    """The file ends early."""


class DamagedFileError(ModelFileError):
    """The file's content has changed since it was saved, or contradicts itself."""


class NewerFileError(ModelFileError):
    """The file needs a later release."""


def one_of(name: str, value: object, *choices: object) -> None:
    """Say which values a setting may take, unless it is one of them."""
    if not isinstance(value, Hashable) or value not in choices:
        raise SettingError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")


def fraction(name: str, value: object) -> float:
    """Return a setting as a float from 0 to 1, or say that it must be one."""
    if isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) <= 1:
        return float(value)
    raise SettingError(f"{name} must be a number from 0 to 1, not {value!r}")


def whole_number(name: str, value: object, least: int, most: int | None = None) -> int:
    """Return a setting as an int, or say which values it may take."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if number >= least and (most is None or number <= most):
            return number
    allowed = f"of at least {least}" if most is None else f"from {least} to {most:,}"
    raise SettingError(f"{name} must be a whole number {allowed}, not {value!r}")


def option(name: str) -> str:
    """An option as Python and the command line spell it."""
    return f"{name}= (--{name.replace('_', '-')})"
