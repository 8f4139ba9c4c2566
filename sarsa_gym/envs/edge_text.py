"""Reading an edge list in CSV."""

import csv
import difflib
import io
import math
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import islice
from unicodedata import normalize

from sarsa_gym.models.graphs import Edge

COLUMNS = ("state", "next_state", "reward", "action", "probability")
_REQUIRED = COLUMNS[:3]
# Taking one of these for a column of notes would turn a gamble into a free choice.
_MEANT_BY = dict.fromkeys(("move", "choice", "decision", "act", "a"), "action") | dict.fromkeys(
    ("chance", "likelihood", "odds", "prob", "proba", "p"), "probability"
)
_NOTES = re.compile(r"|#|id|no|index|(note|comment|remark|description)s?")
_HEADER_WITHIN = 100  # Lines. Those above the header are a title.
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def read_edges(text: str, first_line: int = 1) -> Iterator[Edge]:
    """Yield the edges under the header."""
    # Strict CSV, which catches a quote left open, allows no space after a closing one.
    stream = io.StringIO(re.sub(r'"(?: +(?=[,;\t])|[ \t]+$)', '"', text, flags=re.MULTILINE))
    skipped, delimiter, header = _find_header(stream)
    first_line += skipped
    _check_header(header, first_line - 1)
    width = max(position for position, name in enumerate(header) if name) + 1
    # A column that the file lacks reads the blank cell added to each row.
    positions = [header.index(name) if name in header else width for name in COLUMNS]
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = first_line
    try:
        for row in reader:
            if "".join(row).strip():
                if len(row) > width and "".join(row[width:]).strip():
                    raise ValueError(
                        f"there are {len(row)} cells, but the header has {width}; "
                        f"put quotes around a name or number that contains {delimiter!r}"
                    )
                row += [""] * (width + 1 - len(row))
                yield _edge(line, [row[position].strip() for position in positions], delimiter)
            line = first_line + reader.line_num
    except csv.Error as error:
        raise ValueError(
            f'line {line}: {error}; close each quote, and write "" for one inside'
        ) from None
    except ValueError as error:
        raise ValueError(f"line {line}: {error}") from None


def given_edges(rows: Iterable[Sequence[str]]) -> Iterator[Edge]:
    """Yield the edges of rows that are already in cells, in the order of COLUMNS."""
    for line, row in enumerate(rows, 1):
        try:
            if any(row[len(COLUMNS) :]):
                raise ValueError(f"there are {len(row)} cells; an edge has {', '.join(COLUMNS)}")
            if any(row):
                yield _edge(line, [*row, *[""] * len(COLUMNS)][: len(COLUMNS)], ",")
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from None


def clean_name(name: object) -> str:
    """Return a name in the one spelling that all its look-alikes share."""
    return normalize("NFC", str(name).strip())


def _find_header(stream: io.StringIO) -> tuple[int, str, list[str]]:
    best: tuple[int, int, list[str]] = (0, 1, [])
    for number, line in enumerate(islice(stream, _HEADER_WITHIN), 1):
        for delimiter in ",;\t":
            cells = next(
                csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), []
            )
            header = [re.sub(r"^next[\s_-]*", "next_", cell.strip().lower()) for cell in cells]
            found = len(set(header) & set(_REQUIRED))
            if found == len(_REQUIRED):
                return number, delimiter, header
            if found > best[0]:
                best = found, number, header
    missing = " or ".join(name for name in _REQUIRED if name not in best[2])
    raise ValueError(
        f"line {best[1]}: the header has no {missing} column; write it as {','.join(_REQUIRED)}"
    )


def _check_header(header: list[str], line: int) -> None:
    absent = [name for name in COLUMNS if name not in header]
    for name in header:
        if name in COLUMNS and header.count(name) > 1:
            raise ValueError(f"line {line}: the column {name} appears twice; remove one")
        if name not in COLUMNS and not _NOTES.fullmatch(name):
            if meant := difflib.get_close_matches(
                _MEANT_BY.get(name, name), absent, 1, cutoff=0.75
            ):
                raise ValueError(
                    f"line {line}: unknown column {name!r}; did you mean {meant[0]!r}?"
                )
            warnings.warn(
                f"the column {name!r} is ignored; a task has {', '.join(COLUMNS)}", stacklevel=2
            )


def _edge(line: int, cells: list[str], delimiter: str) -> Edge:
    state, next_state, reward, action, probability = cells
    if not (state and next_state and reward):
        blank = COLUMNS[cells.index("")]
        raise ValueError(f"{blank} is blank; an edge needs all of {', '.join(_REQUIRED)}")
    chance = _number("probability", probability, delimiter) if probability else 1.0
    if not 0 <= chance <= 1:
        raise ValueError(f"the probability {probability!r} is not between 0 and 1")
    return Edge(
        line,
        normalize("NFC", state),
        normalize("NFC", next_state),
        _number("reward", reward, delimiter),
        normalize("NFC", action) or None,
        chance,
    )


def _number(column: str, cell: str, delimiter: str) -> float:
    text = cell if cell.isascii() else normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
    # Semicolons go with decimal commas, so there it is the point that may mark thousands.
    doubtful, decimal = (".", ",") if delimiter == ";" else (",", ".")
    if doubtful in text and column == "reward" and _THOUSANDS.fullmatch(text):
        raise ValueError(
            f"the reward {cell!r} is ambiguous; write {text.replace(doubtful, '')} "
            f"or {text.replace(doubtful, decimal)}"
        )
    text = text.replace(",", ".")
    try:
        if column == "probability" and text.endswith("%"):
            value = float(text[:-1]) / 100
        else:
            value = float(Fraction(text) if "/" in text else text)
    except (ValueError, ArithmeticError):
        value = math.nan
    if not math.isfinite(value) or "_" in text:
        raise ValueError(
            f"the {column} {cell[:40]!r} is not a number; write it like 1, 0.25 or 1/3"
        )
    return value
