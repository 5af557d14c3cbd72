"""Tables of numbers, as programs and spreadsheets save them."""

import csv
import math
import re
import reprlib
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np

from g1_model.arrays import Array
from g1_model.errors import InputError
from g1_model.formats.base import check_size

_MAX_TITLE_LINES = 100
_MAX_LINE_LENGTH = 2**16
_DELIMITERS = ";\t, "  # In this order, since a comma may also be a decimal comma.
_NUMBER = re.compile(r"\s*[-+]?((\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|nan|inf)\s*", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Table:
    """Column names as `_plain` spells them, if a header gives them, and values `[T, C]`."""

    header: list[str]
    values: Array

    def has(self, name: str) -> bool:
        """Whether a column is so named."""
        return _plain(name) in self.header

    def axes(self, start: int, stop: int) -> str:
        """The last letters of some columns' names, such as "xyzw"."""
        return "".join(name[-1:] for name in self.header[start:stop])

    def columns(self, names: list[str]) -> Array:
        """`[T, N]` the N columns so named."""
        for name in names:
            if (count := self.header.count(_plain(name))) != 1:
                raise InputError(f"the header has {count} columns called {name}; expected one")
        return self.values[:, [self.header.index(_plain(name)) for name in names]]


def read_table(path: Path) -> Table:
    """Read the rows below any title and header. Blank rows do not count."""
    check_size(path)
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            lines = _lines(file)
            titles, line, delimiter = _find_first_row(lines)
            values = array("d")
            width = len(_cells(line, delimiter))
            for number, text in enumerate(chain([line], lines), len(titles) + 1):
                if cells := _cells(text, delimiter):
                    values.extend(_numbers(cells, width, number))
        headers = [cells for title in titles if len(cells := _cells(title, delimiter)) == width]
    except csv.Error as error:
        raise InputError(f"it is not CSV text: {error}") from error
    # A row of units, or of group titles, repeats itself.
    names = max(headers, key=lambda cells: len(set(cells)), default=[])
    return Table([_plain(name) for name in names], np.array(values).reshape(-1, width))


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _lines(file: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(_MAX_LINE_LENGTH + 1), ""), 1):
        if len(line) > _MAX_LINE_LENGTH:
            raise InputError(f"line {number} is longer than {_MAX_LINE_LENGTH} characters")
        yield line.replace("\N{MINUS SIGN}", "-")  # As Nordic locales write it.


def _find_first_row(lines: Iterator[str]) -> tuple[list[str], str, str]:
    """The lines above the first row of numbers, that row, and its delimiter."""
    titles: list[str] = []
    for line in islice(lines, _MAX_TITLE_LINES):
        for delimiter in _DELIMITERS:
            cells = _cells(line, delimiter)
            # Most cells, not all: a typo must not turn a frame into a title.
            if sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) > max(1, len(cells) / 2):
                return titles, line, delimiter
        titles.append(line)
    raise InputError("it has no rows of numbers; expected CSV text in UTF-8")


def _cells(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def _numbers(cells: list[str], width: int, line: int) -> list[float]:
    if len(cells) != width:
        raise InputError(f"line {line} has {len(cells)} values, and the first row has {width}")
    numbers = []
    for column, cell in enumerate(cells, 1):
        try:
            number = float(cell.replace(",", "."))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise InputError(
                f"line {line}, column {column} is {reprlib.repr(cell)}; expected a finite number"
            )
        numbers.append(number)
    return numbers
