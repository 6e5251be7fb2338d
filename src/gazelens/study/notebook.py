"""How a study or a result shows in a notebook. Everything is escaped, since texts are users'."""

from collections.abc import Iterable, Sequence
from html import escape


def summary_html(
    title: str,
    sentences: Iterable[str] = (),
    cells: Sequence[Sequence[object]] = (),
    notes: Iterable[str] = (),
) -> str:
    """A title, a paragraph for each sentence, a table whose first row is its header, and notes."""
    parts = [f"<p><b>{escape(title)}</b></p>"]
    parts += [f"<p>{escape(sentence)}</p>" for sentence in sentences if sentence]
    if len(cells) > 1:
        rows = [_row("th", cells[0]), *(_row("td", row) for row in cells[1:])]
        parts.append(f"<table>{''.join(rows)}</table>")
    parts += [f"<p><small>{escape(note)}</small></p>" for note in notes if note]
    return "".join(parts)


def _row(tag: str, values: Sequence[object]) -> str:
    texts = ("" if value is None else escape(str(value)) for value in values)
    cells = (f'<{tag} dir="auto" style="text-align:start">{text}</{tag}>' for text in texts)
    return f"<tr>{''.join(cells)}</tr>"
