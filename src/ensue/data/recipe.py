"""`Recipe`: the options of a read. A model keeps them, to read later files in the same way."""

import codecs
import math
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from typing import Any, Self

from ensue.data.alphabet import END, Label, plain
from ensue.data.moments import EPOCH_UNITS, as_duration
from ensue.data.sequences import Sequences
from ensue.errors import SettingError, fraction, one_of, option, whole_number

MAX_BINS = 1000
FILE_OPTIONS = (
    "shape",
    "count",
    "between",
    "header",
    "separator",
    "encoding",
    "sheet",
)

_CHOICES = {
    "shape": ("long", "wide", "paths", "lines", "characters"),
    "date_order": ("dmy", "mdy", "ymd"),
    "decimal": (".", ","),
    "discretize": ("deviations", "quantiles"),
    "change": ("difference", "relative", "none"),
    "newest_first": (True, False),
    "skip_incomplete": (True, False),
    "merge_repeats": (True, False),
}
_TEXTS = ("time_format", "between", "separator", "encoding", "sheet")


@dataclass
class Recipe:
    """None leaves an option to its default or to a guess. docs/reading.md explains each."""

    symbol: Any = None
    sequence: Any = None
    time: Any = None
    count: Any = None

    shape: str | None = None
    between: str | None = None
    header: int | None = None
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    decimal: str | None = None
    time_format: str | None = None
    date_order: str | None = None
    newest_first: bool | None = None
    skip_incomplete: bool | None = None

    session_gap: float | None = None
    merge_repeats: bool | None = None
    min_count: int | None = None  # a read turns this into `keep`
    keep: list[Label] | None = None
    final: list[Label] | None = None
    idle: float | None = None

    discretize: str | None = None  # a read turns this, `bins` and `train` into `cuts`
    bins: int | None = None
    train: float | None = None
    cuts: list[float] | None = None
    change: str | None = None

    # How earlier files were spelled, which settles only what a later one leaves open.
    habits: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, like: Any = None, **options: Any) -> Self:
        """The given options, and for the rest those of the model or `Sequences` in `like`."""
        known = [each.name for each in fields(cls) if each.name != "habits"]
        for name in options.keys() - known:
            raise SettingError(f"there is no option {name}=; there are {', '.join(known)}")
        given = {name: value for name, value in options.items() if value is not None}
        earlier = _remembered(like)[0]
        if (
            "cuts" in earlier
            and given.keys() & {"bins", "change"}
            and not given.keys() & {"discretize", "cuts"}
        ):
            raise SettingError(
                f"the model's cut points fix bins and change; or give {option('discretize')}"
            )
        return cls(**earlier | given)

    def __post_init__(self) -> None:
        for name, value in self.as_dict().items():
            setattr(self, name, _checked(name, value))
        if self.cuts is None and not self.discretize and (self.bins or self.change or self.train):
            raise SettingError(f"bins, change and train need {option('discretize')}")

    @property
    def is_numeric(self) -> bool:
        return bool(self.discretize or self.cuts)

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def with_columns(self, names: dict[str, Any]) -> Self:
        """With the names that were found. A column that has none must be found again."""
        return replace(self, **{role: name for role, name in names.items() if name})

    def to_remember(self) -> dict[str, Any]:
        """The options for later files. Each of those may show its own encoding and direction."""
        options = self.as_dict()
        habits = options.pop("habits")
        habits |= {
            name: options.pop(name) for name in ("encoding", "newest_first") if name in options
        }
        return options | ({"habits": habits} if habits else {})

    def wants_ends(self, ends: bool | None, like: Any) -> bool:
        if ends is not None:
            one_of("ends", ends, True, False)
        implied = _remembered(like)[1] or self.final is not None or self.idle is not None
        return implied if ends is None else ends


def _remembered(like: Any) -> tuple[dict[str, Any], bool]:
    """The options and the ends of a fitted model or of `Sequences`."""
    if like is None:
        return {}, False
    if isinstance(like, Sequences):
        return dict(like.columns or {}), like.alphabet.ends
    if not hasattr(like, "symbols_"):
        raise SettingError("like must be a fitted model, or Sequences")
    return dict(like.columns_ or {}), like.symbols_[-1] is END


def _checked(name: str, value: Any) -> Any:
    """A value in the form that JSON keeps."""
    if name in _CHOICES:
        one_of(name, value, *_CHOICES[name])
    elif name in _TEXTS:
        return _text(name, value)
    elif name in ("session_gap", "idle"):
        return as_duration(name, value)
    elif name in ("header", "min_count"):
        return whole_number(name, value, 0, 10**6 if name == "header" else None)
    elif name == "habits":
        return {key: v if key.startswith("%") else _checked(key, v) for key, v in value.items()}
    elif name == "bins":
        return whole_number(name, value, 2, MAX_BINS)
    elif name == "train":
        return fraction(name, value)
    elif name in ("keep", "final"):
        return list(map(plain, _listed(value)))
    elif name == "cuts":
        cuts = _listed(value)
        if not cuts or not all(map(_is_finite, cuts)) or cuts != sorted(cuts):
            raise SettingError(f"cuts must be a list of rising numbers, not {value!r:.60}")
        return list(map(float, cuts))
    elif not isinstance(value, str | int):
        raise SettingError(f"{name} must name one column, not {value!r:.60}")
    return value


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise SettingError(f"{name} must be text, not {value!r:.60}")
    if name == "encoding":
        try:
            "a".encode(value)
        except LookupError:
            raise SettingError(f"{value!r:.60} is not an encoding; one is 'cp1251'") from None
        return codecs.lookup(value).name
    if (
        name == "time_format"
        and "%" not in value
        and value not in (*EPOCH_UNITS, "excel", "number")
    ):
        raise SettingError(
            f"time_format must be a pattern such as '%Y-%m-%d', or s, ms, us, ns, excel or number, "
            f"not {value!r:.60}"
        )
    value = "\t" if value in ("tab", "\\t") and name in ("separator", "between") else value
    if name == "separator" and (len(value.encode()) != 1 or value in '"\r\n'):
        raise SettingError(f"separator must be one ASCII character or 'tab', not {value!r:.60}")
    return value


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _is_finite(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)
