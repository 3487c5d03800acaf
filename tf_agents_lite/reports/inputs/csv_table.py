"""Reads a CSV file as a spreadsheet saves it: any usual delimiter, and titles above."""

import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from tf_agents_lite import files
from tf_agents_lite.errors import UserError

_DELIMITERS = ",;\t|\N{FULLWIDTH COMMA}\N{FULLWIDTH SEMICOLON}"
_MOST_TITLE_LINES = 50


Row = dict[str, str]  # By column.


class Cells(NamedTuple):
    delimiter: str
    titles: list[str]  # The lines above the header.
    headings: list[str]
    body: dict[int, list[str]]  # By line number.
    short: list[int]  # The lines that had fewer cells than the header.


class CsvTable(NamedTuple):
    delimiter: str
    rows: list[tuple[int, Row]]  # Each with its line number.
    notes: list[str]


def read_cells(path: Path, fit: Callable[[list[str]], int], wanted: str) -> Cells:
    """The header is the row that `fit` rates highest, above 0. `wanted` describes it."""
    text = files.read_text(path, save_as='"CSV UTF-8"')
    lines = io.StringIO(text, newline=None).readlines()

    def rating(place: tuple[int, str]) -> int:
        return fit([plain(cell).strip().strip('"') for cell in lines[place[0]].split(place[1])])

    places = itertools.product(range(len(lines))[:_MOST_TITLE_LINES], _DELIMITERS)
    start, delimiter = best = max(places, key=rating, default=(0, ","))
    if not lines or not rating(best):
        found = f"It starts with {text.strip()[:80]!r}." if text.strip() else "It is empty."
        raise UserError(f"{path} has no header with {wanted}. {found}")
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    body: dict[int, list[str]] = {}
    try:
        for cells in reader:
            body[start + reader.line_num] = [cell.strip() for cell in cells]
    except csv.Error as error:
        line = max(body, default=start)
        raise UserError(f"{path}, after line {line}: {error}. Check its quotes.") from None
    headings = body[min(body)]
    width = max(index for index, heading in enumerate(headings) if heading) + 1
    for line, cells in body.items():
        if any(cells[width:]):
            raise UserError(
                f"{path}, line {line}: there are more cells than the header's {width}. "
                f"Put quotes around a name or a number that contains {delimiter!r}."
            )
    filled = {
        line: x + [""] * (width - len(x)) for line, x in body.items() if any(x) and x != headings
    }
    short = [line for line in filled if len(body[line]) < width]
    return Cells(plain(delimiter), lines[:start], headings, filled, short)


def by_headings(path: Path, cells: Cells, columns: Mapping[str, str]) -> CsvTable:
    """`columns` maps each accepted heading to its column."""
    header = [columns.get(plain_words(heading)) for heading in cells.headings]
    named = list(zip(cells.headings, header, strict=True))
    if twice := next((column for column in header if column and header.count(column) > 1), None):
        both = " and ".join(heading for heading, column in named if column == twice)
        raise UserError(f"{path}: the columns {both} both give {twice}. Keep one.")
    rows = [
        (line, {column: cell for column, cell in zip(header, row, strict=False) if column})
        for line, row in cells.body.items()
    ]
    ignored = ", ".join(heading for heading, column in named if heading and not column)
    return CsvTable(cells.delimiter, rows, [f"columns not used: {ignored}"] if ignored else [])


def plain(text: str) -> str:
    """With full-width digits, no-break spaces and their like as ordinary ones. Not for a label."""
    return unicodedata.normalize("NFKC", text)


def plain_words(text: str) -> str:
    """The text without case or punctuation."""
    return re.sub(r"[\W_]+", "_", plain(text).lower()).strip("_")
