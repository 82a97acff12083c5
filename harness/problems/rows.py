"""Files of rows that each belong to a SWE-bench instance: data sets, and predictions."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from harness.errors import HarnessError
from harness.system.textfile import MEGABYTE, read_text

_LARGEST = 1000 * MEGABYTE


class Row(NamedTuple):
    where: str  # its file, and its line or its number
    id: str  # empty if it has none
    fields: dict[str, Any]
    fault: str = ""  # why it has no fields


def read_rows(file: Path) -> list[Row]:
    """Parquet, JSON Lines, a JSON list, or a JSON object by id. A malformed row does not stop the rest."""
    if file.suffix.lower() == ".parquet":
        return _numbered(file, _parquet(file))
    text = read_text(file, str(file), _LARGEST)
    try:
        whole = json.loads(text)
    except json.JSONDecodeError as error:
        return _lines(file, text, error)
    if isinstance(whole, list):
        return _numbered(file, whole)
    if not isinstance(whole, dict) or "instance_id" in whole:
        return [_row(f"{file}:1", whole)]
    return [_row(f"{file}", value, name) for name, value in whole.items()]


def _parquet(file: Path) -> list[Any]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise HarnessError(
            "Parquet needs pyarrow: install the harness with its extra, `pip install '.[swebench]'`"
        ) from None
    try:
        return list(pyarrow.parquet.read_table(file).to_pylist())
    except (OSError, pyarrow.ArrowException) as error:
        raise HarnessError(f"{file}: it cannot be read as Parquet: {error}") from None


def _numbered(file: Path, values: list[Any]) -> list[Row]:
    return [_row(f"{file}, row {number}", value) for number, value in enumerate(values, 1)]


def _lines(file: Path, text: str, as_a_whole: json.JSONDecodeError) -> list[Row]:
    rows = list(_each_line(file, text))
    if text.strip() and not any(row.id and row.fields for row in rows):
        raise HarnessError(f"{file}:{as_a_whole.lineno}: it is neither JSON nor JSON Lines: {as_a_whole.msg}")
    return rows


def _each_line(file: Path, text: str) -> Iterator[Row]:
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            yield _row(f"{file}:{number}", json.loads(line))
        except json.JSONDecodeError as error:
            named = re.search(r'"instance_id"\s*:\s*"([^"]+)"', line)
            yield Row(f"{file}:{number}", named[1] if named else "", {}, f"it is not JSON: {error.msg}")


def _row(where: str, value: object, name: str = "") -> Row:
    if not isinstance(value, dict):
        return Row(where, name, {}, "it is not a JSON object")
    name = value.get("instance_id", name)
    if not (name and isinstance(name, str)):
        return Row(where, "", {}, "it has no instance_id")
    return Row(where, name, value)
