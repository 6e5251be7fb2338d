"""A profile records what was decided about a file's layout: its columns, units, origin and more.

The user's flags are a profile, and so is each repair that a check makes. Those of known corpora
and trackers are the files in `profiles/`. `docs/profiles.md` describes every key.
"""

import functools
import re
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from gazelens.errors import GazelensError
from gazelens.files import PathLike, read_toml
from gazelens.options import spell, spell_all
from gazelens.versions import check_version

FORMAT_VERSION = 1
CHECKS = ("readers", "times", "rate", "durations", "frozen", "positions", "onsets")
"""The checks that a user can switch off, for a recording that is unusual and right."""
ORIGINS = ("top-left", "bottom-left", "center", "center-up", "center-down")

_SHIPPED = Path(__file__).with_name("profiles")
_MILLISECONDS = {"s": 1000.0, "ms": 1.0, "us": 1e-3, "ns": 1e-6}
_UNIT = re.compile(rf"([1-9]\d*(?:\.\d+)?|0\.\d*[1-9])? ?({'|'.join(_MILLISECONDS)})")

_Positive = Annotated[float, msgspec.Meta(gt=0, le=1e6)]


class Profile(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    name: str = ""
    recognise: list[list[str]] = []
    """A shipped profile applies to a table that has all the columns of one of these lists."""
    tracker: str | None = None
    rows: Literal["samples", "fixations", "words"] | None = None
    time_unit: str | None = None
    positions: Literal["pixels", "shares"] | None = None
    screen: tuple[_Positive, _Positive] | None = None
    origin: str | None = None
    scale: tuple[_Positive, _Positive] | None = None
    eye: str | None = None
    first_word: Literal[0, 1] | None = None
    question_first: bool | None = None
    """Whether questions came before their texts, if no column says."""
    onset: list[str] = []
    offset: list[str] = []
    conditions: list[str] = []
    picture_width: _Positive | None = None
    boxes_on_screen: bool = False
    skip_checks: list[str] = []
    drop_copies: bool = False
    drop_frozen: bool = False
    event_columns: list[str] = []
    """A row with a value in one of these and no position is an event, not a sample."""
    pauses: list[str] = []
    """Stimuli that are not trials, such as a calibration. An empty string means no stimulus."""
    message_prefix: str = ""
    ragged_rows: bool = False
    """Whether rows of other kinds may be wider than the header."""
    file_name: str | None = None
    """A regular expression for the file's name, with the groups `reader` or `stimulus`."""
    columns: dict[str, str | list[str]] = {}
    """For a role: its column, which must exist; or a list, of which the first that exists wins."""
    time_units: dict[str, str] = {}
    keep_rows: dict[str, list[str]] = {}
    preamble: dict[Literal["reader", "stimulus", "screen"], str] = {}
    """For each of these, the start of the line above the header that contains it."""

    def __or__(self, other: "Profile") -> "Profile":
        """This profile, with whatever the other one sets laid over it."""
        changes = {}
        for key in msgspec.to_builtins(other):
            value = getattr(other, key)
            changes[key] = getattr(self, key) | value if isinstance(value, dict) else value
        return msgspec.structs.replace(self, **changes)

    @property
    def named_columns(self) -> dict[str, str]:
        """The columns that must exist, by their roles."""
        return {role: name for role, name in self.columns.items() if isinstance(name, str)}

    def flags(self) -> str:
        """The options that say the same, as the user would pass them."""
        values = {
            "columns": self.named_columns,
            "time_unit": self.time_units or self.time_unit,
            **{key: getattr(self, key) for key in ("keep_rows", "origin", "screen", "scale")},
            "first_word": self.first_word,
            "onset": self.onset,
        }
        return spell_all({key: value for key, value in values.items() if value or value == 0})


def milliseconds_in(unit: str) -> float:
    """A unit may have a factor, for a clock that counts ticks or samples.

    >>> milliseconds_in("s"), milliseconds_in("4ms")
    (1000.0, 4.0)
    """
    if not (match := _UNIT.fullmatch(unit)):
        raise GazelensError(
            f"There is no time unit '{unit}'. Choose from {', '.join(_MILLISECONDS)}, or pass the "
            "length of one tick of the tracker's clock, such as 4ms."
        )
    return float(match[1] or 1) * _MILLISECONDS[match[2]]


def profile_of(settings: dict[str, Any], place: object = "The options") -> Profile:
    """A checked profile. Settings that are None are left out."""
    settings = {key: value for key, value in settings.items() if value is not None}
    if isinstance(origin := settings.get("origin"), str):
        settings["origin"] = re.sub("[ _]", "-", origin.lower()).replace("centre", "center")
    try:
        profile = msgspec.convert(settings, Profile)
        re.compile(profile.file_name or "")
    except (msgspec.ValidationError, re.error) as error:
        raise GazelensError(f"{place}: {str(error).replace('`$.', '`')}.") from error
    for unit in filter(None, [profile.time_unit, *profile.time_units.values()]):
        milliseconds_in(unit)
    for what, values, choices in (
        ("eye", [profile.eye], ("left", "right")),
        ("origin", [profile.origin], ORIGINS),
        ("check", profile.skip_checks, CHECKS),
    ):
        if unknown := [value for value in values if value and value not in choices]:
            raise GazelensError(
                f"There is no {what} '{unknown[0]}'. Choose from {', '.join(choices)}."
            )
    if not all(map(str.strip, [*profile.onset, *profile.offset])):
        raise GazelensError(
            "An onset or offset message is empty. Pass the text with which the tracker's message "
            "begins."
        )
    return profile


def load_profile(name: PathLike) -> Profile:
    """From a file, or the shipped profile of that name."""
    path = Path(name)
    if not path.exists():
        if str(name).lower() not in shipped_profiles():
            raise GazelensError(
                f"There is no file {name}, and no profile of that name comes with gazelens. The "
                f"built-in profiles are {', '.join(shipped_profiles())}."
            )
        return shipped_profiles()[str(name).lower()]
    settings = read_toml(path)
    check_version(path, settings.pop("format_version", FORMAT_VERSION), FORMAT_VERSION)
    return profile_of(settings, path)


@functools.cache
def shipped_profiles() -> dict[str, Profile]:
    """By their files' names, in alphabetical order."""
    return {path.stem: load_profile(path) for path in sorted(_SHIPPED.glob("*.toml"))}


def as_toml(profile: Profile) -> str:
    import tomlkit

    settings = {"format_version": FORMAT_VERSION} | msgspec.to_builtins(profile)
    settings.pop("recognise", None)
    return (
        "# To read other files with these settings, pass this file to an import with "
        f"{spell('profile')}.\n" + tomlkit.dumps(settings)
    )
