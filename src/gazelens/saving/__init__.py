"""All writing goes through here: whole or not at all, and never over a user's own file."""

from gazelens.saving.atomic import remove_leftovers, write_text, writing
from gazelens.saving.checks import check_file_out, check_new, check_writable
from gazelens.saving.folders import Layout, OutputFolder

__all__ = [
    "Layout",
    "OutputFolder",
    "check_file_out",
    "check_new",
    "check_writable",
    "remove_leftovers",
    "write_text",
    "writing",
]
