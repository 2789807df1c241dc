"""The one reader of delimited text: participants, parcel series, events, confounds, exports."""

import csv
import re
import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, repeat
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from spdtool.artifacts.base import Array
from spdtool.errors import InputError
from spdtool.io.numerals import MISSING, are_quantities, as_numbers, is_number, respell
from spdtool.io.text import read_text, reading

_COMMENT = ("#", "%")
_FILLED = re.compile(r'[^\s,;"]')
_DECIMAL_COMMA = re.compile(r",(?!\d{3}(?!\d))\d")
_SAMPLE = 6
_WIDE = 16
"""From this many columns on, it pays to parse row by row."""
_SAVE_WHOLE = "check that it is a table, and that it was saved whole."


@dataclass(frozen=True)
class Sheet:
    """A table whose header has been found, and whose rows are still lines of text."""

    path: Path
    delimiter: str
    preamble: tuple[str, ...]
    """The title and comment lines above the table."""
    names: tuple[str, ...] | None
    lines: list[str]
    width: int

    @cached_property
    def numeric(self) -> list[int]:
        """The columns that hold numbers."""
        return list(filter(self.is_numeric, range(self.width)))

    def is_numeric(self, index: int) -> bool:
        """Whether a column holds numbers, numbers with units, or nothing, in a sample of rows."""
        cells = [row[index] for row in self._sampled if index < len(row)]
        present = [cell for cell in cells if cell.lower() not in MISSING]
        return any(map(is_number, present)) or are_quantities(present)

    @cached_property
    def _sampled(self) -> list[list[str]]:
        return list(_rows(_sample(self.lines), self.delimiter))

    def columns(self, picked: Sequence[int] | None = None) -> list[Array]:
        """Columns as text: "" where missing, and numbers spelled as `float` reads them."""
        with reading(self.path, "a table"):
            rows = [self._fitted(row) for row in _rows(self.lines, self.delimiter)]
            indices = range(self.width) if picked is None else picked
            cells = [[row[index] for row in rows] for index in indices]
            has_commas = self.delimiter == ";" and any("," in line for line in self.lines)
            return respell(cells, "," if has_commas else None)

    def numbers(self, picked: Sequence[int] | None = None) -> Array:
        """Columns as a (rows, columns) array, NaN where a cell is empty."""
        indices = range(self.width) if picked is None else picked
        if not self.lines:
            raise InputError(f"{self.path}: it has no rows of numbers.", _SAVE_WHOLE)
        with suppress(ValueError):  # plainly spelled numbers, many times faster
            return self._by_rows(indices) if len(indices) >= _WIDE else self._plain_numbers(indices)
        columns = []
        for index, column in zip(indices, self.columns(indices), strict=True):
            numbers = as_numbers(column)
            if numbers is None:
                raise self._not_numbers(index, column)
            columns.append(numbers)
        return np.array(columns).T

    def _by_rows(self, indices: Sequence[int]) -> Array:
        """A row of plain numbers is nearly a JSON array, which orjson parses exactly and fast."""
        mark, first = self.delimiter, indices[0]
        if list(indices) != list(range(first, self.width)):
            return self._plain_numbers(indices)
        # Spoiling "true", "false" and any other comma sends their rows the slower way.
        as_json = bytes.maketrans(f"ul,{mark}".encode(), b"???,")
        row_format, packed, others = struct.Struct(f"{len(indices)}d"), bytearray(), []
        for row, line in enumerate(self.lines):
            cells = line.strip(" ").split(mark, first)[-1]
            try:
                values = orjson.loads(b"[%b]" % cells.encode().translate(as_json))
                packed += row_format.pack(*values)
            except (ValueError, struct.error):
                packed += bytes(row_format.size)
                others.append(row)
        array = np.frombuffer(packed).reshape(len(self.lines), -1)
        if others:
            array[others] = self._plain_numbers(indices, others)
        return array

    def _plain_numbers(self, indices: Sequence[int], rows: Sequence[int] = ()) -> Array:
        skipped: dict[Any, Any] = dict.fromkeys(set(range(self.width)) - set(indices), len)
        delimiter = self.delimiter.strip(" ") or None
        array = np.loadtxt(
            self._plain_lines([self.lines[row] for row in rows] or self.lines),
            delimiter=delimiter,
            converters=skipped,
            comments=None,
            quotechar='"',
            ndmin=2,
        )
        if array.shape[1] != self.width:
            raise ValueError
        return array if indices == range(self.width) else array[:, indices]

    def _plain_lines(self, lines: list[str]) -> Iterator[str]:
        """The lines with decimal points and "nan", as far as replacing text is sure to be right."""
        mark = self.delimiter
        shows_commas = mark == ";" or (mark != "," and _DECIMAL_COMMA.search(self.lines[-1]))
        has_commas = shows_commas and not any("." in line for line in self.lines)
        for line in lines:
            if "/" in line:
                line = line.replace("n/a", "nan")
            if mark != " " and (mark * 2 in line or mark in (line[0], line[-1])):
                line = mark.join([cell or "nan" for cell in line.split(mark)])
            yield line.replace(",", ".") if has_commas else line

    def _fitted(self, row: list[str]) -> list[str]:
        # A short row under a header lacks its last cells; elsewhere nothing says which it lacks.
        if any(row[self.width :]) or (len(row) < self.width and not self.names):
            raise InputError(
                f'the row that starts with "{row[0][:40]}" has {len(row)} cells, '
                f"where the table has {self.width} columns.",
                "give every row the same cells, and quote text that holds the separator.",
            )
        return row + [""] * (self.width - len(row))

    def _not_numbers(self, index: int, column: Array) -> InputError:
        cells = [(row, cell) for row, cell in enumerate(column.tolist(), start=1) if cell]
        texts = [(row, cell) for row, cell in cells if not is_number(cell)]
        row, cell = (texts or [(row, cell) for row, cell in cells if "," in cell] or cells)[0]
        name = f'"{self.names[index]}"' if self.names else index + 1
        return InputError(
            f'{self.path}: column {name} holds "{cell[:40]}" in row {row}, where a number '
            "spelled like the others is needed.",
            "write plain numbers, without units, or remove that row or column.",
        )


def read_sheet(path: Path, *, headed: bool = False) -> Sheet:
    """Find the table in a file, below any title and without empty rows or comments.

    Unless `headed`, the first row is a header only if it has text above numbers.
    """
    with reading(path, "a table"):
        lines = list(filter(_FILLED.search, read_text(path).replace("\r", "\n").split("\n")))
        body = [line for line in lines if not line.startswith(_COMMENT)]
        if not body:
            raise InputError("it has no rows.", _SAVE_WHOLE)
        delimiter, width, filled = _dialect(_sample(body))

        def is_row(line: str) -> bool:
            cells = _cells(line, delimiter)
            present = list(filter(None, cells))
            is_full = len(cells) >= width and 2 * len(present) > filled
            return is_full or (len(present) > 1 and all(map(is_number, present)))

        start = lines.index(next(filter(is_row, body), body[0]))
        rows = [line for line in lines[start:] if not line.startswith(_COMMENT) or is_row(line)]
        sheet = Sheet(path, delimiter, tuple(lines[:start]), None, rows, width)
        return _with_header(sheet, headed)


def read_table(path: Path) -> dict[str, Array]:
    """The columns of a table with a header, as text. See `Sheet.columns`."""
    sheet = read_sheet(path, headed=True)
    table: dict[str, Array] = {}
    for index, (name, column) in enumerate(zip(sheet.names or (), sheet.columns(), strict=True)):
        if name in table and not np.array_equal(table[name], column):
            raise InputError(f'{path}: two columns are named "{name}".', "rename one of them.")
        if name or np.any(column != ""):
            table[name or f"column {index + 1}"] = column
    return table


def _rows(lines: Sequence[str], delimiter: str) -> Iterator[list[str]]:
    spaced = map(str.strip, lines) if delimiter == " " else lines
    ended = (line + "\n" for line in spaced)  # a quoted cell may go on in the next line
    for row in csv.reader(ended, delimiter=delimiter, skipinitialspace=True):
        yield list(map(str.strip, row))


def _cells(line: str, delimiter: str) -> list[str]:
    return next(_rows([line], delimiter))


def _sample(lines: list[str]) -> list[str]:
    """Rows from the second half, which no title reaches."""
    tail = lines[len(lines) // 2 - (len(lines) > 1) :]
    return tail[:: -(1 + len(tail) // _SAMPLE)]


def _dialect(sample: list[str]) -> tuple[str, int, int]:
    """The first separator that splits most rows, their usual cells, and how many are filled.

    `csv.Sniffer` gives up on a table with one ragged row, which must be reported instead.
    """
    for delimiter in "\t;, ":
        rows = [_cells(line, delimiter) for line in sample if delimiter in line.strip(" ")]
        rows = [row for row in rows if len(row) > 1]
        if 2 * len(rows) > len(sample):
            # Spreadsheets end rows with separators; those are not columns.
            used = max(map(_last_filled, rows))
            width = min(used, Counter(map(len, rows)).most_common(1)[0][0])
            return delimiter, width, max(sum(map(bool, row)) for row in rows)
    return "\t", 1, 1


def _with_header(sheet: Sheet, headed: bool) -> Sheet:
    first, last = (_cells(sheet.lines[row], sheet.delimiter) for row in (0, -1))
    has_text_above_numbers = _is_heading(first, last if len(sheet.lines) > 1 else None)
    above = None if has_text_above_numbers else _header_in_preamble(sheet, first)
    if above:
        return replace(sheet, names=above, preamble=sheet.preamble[:-1])
    width = max(sheet.width, _last_filled(first))
    if not (headed or has_text_above_numbers or _are_labels(first, last)):
        return replace(sheet, width=width)
    return replace(sheet, names=tuple(first[:width]), lines=sheet.lines[1:], width=width)


def _is_heading(first: list[str], last: list[str] | None) -> bool:
    """Whether a row has text above numbers, and is not measurements with one cell spoilt."""
    if any(is_number(cell) and not cell.isdecimal() for cell in first):
        return False
    pairs = zip(first, last or repeat("0"), strict=False)
    return any(
        not (cell.isdecimal() or cell.lower() in MISSING) and is_number(below)
        for cell, below in pairs
    )


def _last_filled(cells: list[str]) -> int:
    return next((count for count in range(len(cells), 0, -1) if cells[count - 1]), 1)


def _are_labels(first: list[str], last: list[str]) -> bool:
    """Whether a row is a header of rising whole numbers above measured values."""
    labels = first[1:] if not first[0] else first
    if len(labels) < 2 or not all(map(str.isdecimal, labels)):
        return False
    rising = all(int(a) < int(b) for a, b in pairwise(labels))
    return rising and any(is_number(cell) and not cell.lstrip("-").isdecimal() for cell in last)


def _header_in_preamble(sheet: Sheet, first: list[str]) -> tuple[str, ...] | None:
    """A header written as a comment (NumPy, AFNI), or with no cell above the row names (R)."""
    if not sheet.preamble or not any(map(is_number, first)):
        return None
    line = sheet.preamble[-1]
    names = [cell.lstrip("#% ") for cell in _cells(line.lstrip("#% "), sheet.delimiter)]
    if line.startswith(_COMMENT):
        return tuple(names) if len(names) == sheet.width else None
    has_row_names = first[0] == "1" or not is_number(first[0])
    fits = has_row_names and len(names) == sheet.width - 1 > 1 and all(names)
    return ("", *names) if fits else None
