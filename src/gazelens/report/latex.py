"""Tables as LaTeX that fits a two-column paper. They need only `booktabs`."""

import math
import re
from collections.abc import Iterator, Sequence

PREAMBLE = "% These tables need \\usepackage{booktabs}.\n"

# In points, at \footnotesize in an 11 pt article on A4 with two columns.
_USUAL_LETTER, _BROAD_LETTER, _SLIM_LETTER = 4.8, 7.6, 3.1
_CELL_GAP = 8
_COLUMN_WIDTH, _PAGE_WIDTH = 215, 445
_MOST_LINES = 44
_SPARE_LINES = 3
_CAPTION_CHARACTERS = 45
_CAPTION_LINE_HEIGHT = 1.3
# Wrapped lines are ragged, so a cell takes this much more room than its text.
_WRAPPING_SLACK = 1.25
_LONGEST_PIECE = 8
# LaTeX holds only so many tables back at once.
_MOST_WAITING = 16

_ESCAPES = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_ESCAPES |= {"−": "$-$", "×": r"$\times$", "⁵": "$^5$", "–": "--", "<": "$<$", ">": "$>$"}
_ESCAPES |= {"|": r"\textbar{}", "≥": r"$\geq$", "≤": r"$\leq$", "“": "``", "”": "''"}
_ESCAPES |= {"[": "{[}", "*": "{*}", "\n": " "} | {mark: f"\\{mark}" for mark in "&%$#_{}"}


def escaped(text: str) -> str:
    return "".join(_ESCAPES.get(character, character) for character in text)


def latex_table(
    cells: Sequence[Sequence[str]], caption: str, label: str, *, grouped: bool = False
) -> list[str]:
    """One float, or several if the table is taller than a page.

    Args:
        cells: The header and the rows. Cells wrap where the table would be too wide.
        caption: Of the first float.
        label: Follows `tab:`.
        grouped: Whether the first column becomes headings between the rows.
    """
    groups = [row[0] if grouped else "" for row in cells[1:]]
    header, *rows = [row[1:] if grouped else row for row in cells]
    natural = [max(_width(row[n]) for row in [header, *rows]) for n in range(len(header))]
    room = _PAGE_WIDTH - _CELL_GAP * len(header)
    widths = _narrowed(natural, room)
    is_narrow = (
        sum(widths) + _CELL_GAP * len(header) <= _COLUMN_WIDTH and len(rows) <= _MOST_LINES / 2
    )
    is_narrow &= max(map(_width, groups)) <= _COLUMN_WIDTH
    environment = "table" if is_narrow else "table*"
    wraps = [width < full for width, full in zip(widths, natural, strict=True)]
    columns = "".join(
        f"p{{{w:.0f}pt}}" if wrap else "l" for w, wrap in zip(widths, wraps, strict=True)
    )

    def line(row: Sequence[str]) -> str:
        parts = [_wrapping(c) if wrap else escaped(c) for c, wrap in zip(row, wraps, strict=True)]
        return " & ".join(parts) + " \\tabularnewline\n"

    def height(row: Sequence[str]) -> int:
        needed = [_width(cell) / width for cell, width in zip(row, widths, strict=True)]
        return 1 if max(needed) <= 1 else math.ceil(_WRAPPING_SLACK * max(needed))

    caption_lines = len(caption) / _CAPTION_CHARACTERS / (1 if is_narrow else 2)
    lines = _MOST_LINES - height(header) - math.ceil(_CAPTION_LINE_HEIGHT * caption_lines)
    span = (_COLUMN_WIDTH if is_narrow else _PAGE_WIDTH) - _CELL_GAP
    floats = []
    for part, page_rows in enumerate(_pages([height(row) for row in rows], groups, lines)):
        body = ""
        for n in page_rows:
            if groups[n] and (n == page_rows[0] or groups[n] != groups[n - 1]):
                body += _group_heading(groups[n], len(header), span)
            body += line(rows[n])
        name = re.sub(r"[^\w-]", "-", label, flags=re.ASCII) + (f"-{part + 1}" if part else "")
        text = f"{caption.partition('. ')[0].rstrip('.')}, continued." if part else caption
        tabular = f"\\toprule\n{line(header)}\\midrule\n{body}\\bottomrule\n"
        floats.append(_float(environment, columns, tabular, text, name))
    return floats


def _group_heading(text: str, columns: int, width: float) -> str:
    if _width(text) <= width:
        alignment, content = "l", escaped(text)
    else:
        alignment, content = f"p{{{width}pt}}", _wrapping(text)
    return f"\\multicolumn{{{columns}}}{{{alignment}}}{{\\itshape {content}}} \\\\\n"


def _float(environment: str, columns: str, rows: str, caption: str, label: str) -> str:
    return (
        f"\n\\begin{{{environment}}}[tp]\n"
        f"\\centering\\footnotesize\\setlength{{\\tabcolsep}}{{{_CELL_GAP // 2}pt}}\n"
        f"\\begin{{tabular}}{{{columns}}}\n{rows}\\end{{tabular}}\n"
        f"\\caption{{{escaped(caption)}}}\n"
        f"\\label{{tab:{label}}}\n"
        f"\\end{{{environment}}}\n"
    )


def latex_file(floats: Sequence[str]) -> str:
    batches = [floats[n : n + _MOST_WAITING] for n in range(0, len(floats), _MOST_WAITING)]
    return PREAMBLE + "\n\\clearpage\n".join("".join(batch) for batch in batches)


def _width(text: str) -> float:
    """In points, and rather too much than too little."""
    broad = sum(letter.isupper() or letter in "mw+−×%<>≥≤=&" for letter in text)
    slim = sum(letter in " .,:[]il" for letter in text)
    return _BROAD_LETTER * broad + _SLIM_LETTER * slim + _USUAL_LETTER * (len(text) - broad - slim)


def _narrowed(widths: list[float], room: float) -> list[float]:
    """Cut the widest columns, all to one width, until the sum fits."""
    most = max(widths)
    while sum(min(width, most) for width in widths) > room:
        most -= 1
    return [max(min(width, most), 1) for width in widths]


def _wrapping(cell: str) -> str:
    """A cell that may break between words, and also inside a long name."""

    def breakable(word: str) -> str:
        pieces = re.findall(rf".{{1,{_LONGEST_PIECE}}}?[-/_]|.{{1,{2 * _LONGEST_PIECE}}}", word)
        is_long = len(word) > 2 * _LONGEST_PIECE
        return r"\allowbreak{}".join(map(escaped, pieces)) if is_long else escaped(word)

    return r"\raggedright " + " ".join(map(breakable, cell.split()))


def _pages(heights: list[int], groups: list[str], lines: int) -> Iterator[list[int]]:
    """The rows of each float, in about equal parts. A heading takes a line."""
    total = sum(heights) + len(set(groups))
    pages = math.ceil(total / max(lines - _SPARE_LINES, 1))
    lines = min(lines, math.ceil(total / pages) + _SPARE_LINES)
    page: list[int] = []
    used = 0
    for row, height in enumerate(heights):
        if page and used + height + 1 > lines:
            yield page
            page, used = [], 0
        used += height
        starts_group = not page or groups[row] != groups[row - 1]
        if groups[row] and starts_group:
            used += 1
        page.append(row)
    yield page
