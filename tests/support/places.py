"""Where the checkout is, and the files that the first release wrote."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
RELEASED = ROOT / "tests" / "released"
