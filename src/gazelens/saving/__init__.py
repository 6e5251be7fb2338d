"""All writing goes through here: it is atomic, and never replaces a user's own file."""

from gazelens.saving.atomic import remove_leftovers, write_text, writing
from gazelens.saving.checks import check_new, check_writable
from gazelens.saving.file import OutputFile
from gazelens.saving.folders import FolderLayout, OutputFolder

__all__ = [
    "FolderLayout",
    "OutputFile",
    "OutputFolder",
    "check_new",
    "check_writable",
    "remove_leftovers",
    "write_text",
    "writing",
]
