"""What a generator learnt from, kept so that no evaluation can use the same texts or readers."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

BUNDLED = {name: Path(__file__).with_name("bundled") / name for name in ("default", "eyettention")}
"""The folders of the generators that come with the package."""


@dataclass
class Provenance:
    corpora: list[str] = field(default_factory=list)
    """A line of credit for each."""
    simulated: bool = False
    texts: list[str] = field(default_factory=list)
    """A digest of each training text."""
    people: list[str] = field(default_factory=list)
    """A digest of each reader's id."""
    saccades: list[int] = field(default_factory=list)
    """Counts of saccade lengths, for the baseline that draws from them."""


def text_digest(words: Iterable[str]) -> str:
    """A digest that ignores spacing, case and punctuation."""
    return _digest("".join(filter(str.isalnum, "".join(words).casefold())))


def person_digest(study: str, person: str) -> str:
    return _digest(f"{study}/{person}")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
