"""Tables as LaTeX that fits a two-column paper. They need only `booktabs`."""

import math
import re
from collections.abc import Iterator, Sequence

PREAMBLE = "% These tables need \\usepackage{booktabs}.\n"

# In points, at \footnotesize in an 11 pt article on A4 with two columns.
_CHARACTER, _BROAD, _SLIM, _GAP = 4.8, 7.6, 3.1, 8
_COLUMN, _PAGE = 215, 445
_MOST_LINES = 44
_CAPTION_CHARACTERS = 45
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
    room = _PAGE - _GAP * len(header)
    widths = _narrowed(natural, room)
    is_narrow = sum(widths) + _GAP * len(header) <= _COLUMN and len(rows) <= _MOST_LINES / 2
    is_narrow &= max(map(_width, groups)) <= _COLUMN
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
        return 1 if max(needed) <= 1 else math.ceil(1.25 * max(needed))

    caption_lines = len(caption) / _CAPTION_CHARACTERS / (1 if is_narrow else 2)
    lines = _MOST_LINES - height(header) - math.ceil(1.3 * caption_lines)
    span = (_COLUMN if is_narrow else _PAGE) - _GAP
    floats = []
    for part, chosen in enumerate(_pages([height(row) for row in rows], groups, lines)):
        body = ""
        for n in chosen:
            if groups[n] and (n == chosen[0] or groups[n] != groups[n - 1]):
                fits = _width(groups[n]) <= span
                column = "l" if fits else f"p{{{span}pt}}"
                name = escaped(groups[n]) if fits else _wrapping(groups[n])
                body += f"\\multicolumn{{{len(header)}}}{{{column}}}{{\\itshape {name}}} \\\\\n"
            body += line(rows[n])
        name = re.sub(r"[^\w-]", "-", label, flags=re.ASCII) + (f"-{part + 1}" if part else "")
        text = f"{caption.partition('. ')[0].rstrip('.')}, continued." if part else caption
        floats.append(
            f"\n\\begin{{{environment}}}[tp]\n\\centering\\footnotesize"
            f"\\setlength{{\\tabcolsep}}{{{_GAP // 2}pt}}\n\\begin{{tabular}}{{{columns}}}\n"
            f"\\toprule\n{line(header)}\\midrule\n{body}\\bottomrule\n\\end{{tabular}}\n"
            f"\\caption{{{escaped(text)}}}\n\\label{{tab:{name}}}\n\\end{{{environment}}}\n"
        )
    return floats


def latex_file(floats: Sequence[str]) -> str:
    lots = [floats[n : n + _MOST_WAITING] for n in range(0, len(floats), _MOST_WAITING)]
    return PREAMBLE + "\n\\clearpage\n".join("".join(lot) for lot in lots)


def _width(text: str) -> float:
    """In points, and rather too much than too little."""
    broad = sum(letter.isupper() or letter in "mw+−×%<>≥≤=&" for letter in text)
    slim = sum(letter in " .,:[]il" for letter in text)
    return _BROAD * broad + _SLIM * slim + _CHARACTER * (len(text) - broad - slim)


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
    lines = min(lines, math.ceil(total / math.ceil(total / max(lines - 3, 1))) + 3)
    page: list[int] = []
    used = 0
    for row, height in enumerate(heights):
        if page and used + height + 1 > lines:
            yield page
            page, used = [], 0
        used += height + (bool(groups[row]) and (not page or groups[row] != groups[row - 1]))
        page.append(row)
    yield page
