"""Remakes api.md from the docstrings, and tutorial.ipynb from tutorial.md."""

import dataclasses
import inspect
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sarsa_gym as sg

HERE = Path(__file__).parent
_PYTHON = re.compile(r"^```python\n(.*?)\n```$", re.MULTILINE | re.DOTALL)


def reference() -> str:
    """Return the text of api.md."""
    names = {name: getattr(sg, name) for name in sorted(sg.__all__, key=str.lower)}
    names |= {f"plots.{name}": getattr(sg.plots, name) for name in sg.plots.__all__}
    index = ", ".join(f"[`{name}`](#{name.lower().replace('.', '')})" for name in names)
    parts = ["# API reference", "Every name of `sarsa_gym`, from its docstring.", index]
    for name, thing in names.items():
        parts += [f"## {name}", *_entry(name, thing)]
    return "\n\n".join(parts) + "\n"


def notebook() -> str:
    """Return the text of tutorial.ipynb."""
    page = (HERE / "tutorial.md").read_text(encoding="utf-8")
    pieces = _PYTHON.split(re.sub(r"This page is also .*\n\n", "", page))
    cells: list[dict[str, Any]] = []
    for number, piece in enumerate(pieces):
        code = {"cell_type": "code", "execution_count": None, "outputs": []}
        kind = code if number % 2 else {"cell_type": "markdown"}
        source = piece.strip().splitlines(keepends=True)
        cells.append({**kind, "id": f"cell-{number}", "metadata": {}, "source": source})
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    whole = {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(whole, indent=1, ensure_ascii=False, sort_keys=True) + "\n"


def _entry(name: str, thing: Any) -> Iterator[str]:
    if not inspect.isclass(thing):
        yield from (f"`{name}({_parameters(thing)})`", _text(thing))
        return
    members = _members(thing)
    if dataclasses.is_dataclass(thing) or hasattr(thing, "_fields"):
        fields = getattr(thing, "_fields", None) or [f.name for f in dataclasses.fields(thing)]
        yield "Fields: " + ", ".join(f"`{field}`" for field in fields if field[0] != "_")
    elif "__init__" in members:
        yield f"`{name}({_parameters(thing.__init__)})`"
    yield _text(thing)
    for key, member in sorted(members.items()):
        function = getattr(member, "__func__", member)
        if key[0] != "_" and inspect.isfunction(function) and function.__doc__:
            yield from (f"### `{name}.{key}({_parameters(function)})`", _text(function))
        elif key[0] != "_" and (getter := getattr(member, "fget", getattr(member, "func", None))):
            yield from (f"### `{name}.{key}`", _text(getter))


def _members(cls: type) -> dict[str, Any]:
    """Return what a class defines. `Agent` is written in parts, which have no entries."""
    parts = reversed(cls.__mro__[:-1]) if cls is sg.Agent else [cls]
    return {key: member for part in parts for key, member in vars(part).items()}


def _parameters(function: Any) -> str:
    parameters = inspect.signature(function).parameters.values()
    plain = [p.replace(annotation=p.empty) for p in parameters if p.name not in ("self", "cls")]
    return str(inspect.Signature(plain))[1:-1]


def _text(thing: Any) -> str:
    """Return a docstring, with its sections of arguments as lists."""
    text = re.sub(r"\n {8}(?=\S)", " ", inspect.cleandoc(thing.__doc__ or ""))
    text = re.sub(r"^ {4}(\*{0,2}\w+): ", r"- `\1`: ", text, flags=re.MULTILINE)
    return re.sub(r"^(Args|Raises|Attributes|Returns):$", r"\1:\n", text, flags=re.MULTILINE)


if __name__ == "__main__":
    (HERE / "api.md").write_text(reference(), encoding="utf-8")
    (HERE / "tutorial.ipynb").write_text(notebook(), encoding="utf-8")
