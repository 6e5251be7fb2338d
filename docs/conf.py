"""Sphinx's settings. `scripts/docs` builds the site from the repository's root.

So a link to `../results/` works both on the site and in a browser of the repository.
"""

import subprocess
import sys
from importlib.metadata import version as installed_version

project = "gazelens"
copyright = "The gazelens developers"
release = installed_version("gazelens")

extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "docs/index"
include_patterns = ["docs/**", "results/**", "CONTRIBUTING.md", "CHANGELOG.md"]
exclude_patterns = [".*", "build", "results/**/work", "results/work", "**/.ipynb_checkpoints"]

myst_heading_anchors = 3
smartquotes = False  # They would turn the two hyphens of a flag into a dash.
nb_execution_mode = "force"
nb_execution_in_temp = True
nb_execution_raise_on_error = True
nb_execution_timeout = 600
nb_output_stderr = "remove"  # Progress bars.

default_role = "code"
autodoc_member_order = "bysource"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented_params"
python_maximum_signature_line_length = 90
python_use_unqualified_type_names = True
napoleon_use_rtype = False

html_theme = "furo"
html_title = "gazelens"
html_static_path = ["site.css"]
html_css_files = ["site.css"]
html_extra_path = ["index.html"]
html_show_sourcelink = False
html_copy_source = False


def append_commands(app, page, source):
    """Fill the page of commands with their own help."""
    if page == "docs/commands":
        command = ["-m", "typer", "gazelens.cli.manual", "utils", "docs", "--name", "gazelens"]
        manual = subprocess.check_output([sys.executable, "-X", "utf8", *command], encoding="utf-8")
        source[0] += manual[manual.index("\n## ") :]


def setup(app):
    """Register the site's one hook."""
    app.connect("source-read", append_commands)
