"""How pages and tables come out on paper."""

import io
import os
import re
import shutil
import subprocess
import unicodedata

import pytest
from pypdf import PdfReader


def printed_text(page):
    """The text of the page printed on A4, without spaces."""
    pdf = PdfReader(io.BytesIO(page.pdf(format="A4")))
    text = "".join(sheet.extract_text() for sheet in pdf.pages)
    return re.sub(r"\s", "", unicodedata.normalize("NFKC", text))


def latex_faults(*files):
    """What LaTeX complains of when it sets the tables in a two-column article on A4."""
    if not shutil.which("pdflatex") and not os.environ.get("CI"):
        pytest.skip("install LaTeX")
    folder = files[0].parent
    (folder / "paper.tex").write_text(
        r"\documentclass[a4paper,11pt,twocolumn]{article}"
        r"\usepackage{booktabs,longtable}\begin{document}Text."
        + "".join(rf"\input{{{file.name}}}" for file in files)
        + r"\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    log = subprocess.run(command, cwd=folder, capture_output=True).stdout.decode(errors="replace")
    assert (folder / "paper.pdf").exists(), log
    return re.findall(
        r"^!.*|Overfull.*|.*Float too large.*|.*multiply defined.*", log, re.MULTILINE
    )
