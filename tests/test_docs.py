"""Runs each page's `python` blocks and `sarsa-gym` commands, in order, in a scratch folder."""

import re
import shlex
import shutil
import sys
from types import ModuleType

import pytest
from helpers import CLIFF, ROOT, TAXI

from sarsa_gym.agents.registry import ALGORITHMS
from sarsa_gym.cli import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh|csv|toml|text)(?: title=(\S+))?\n(.*?)^```", re.M | re.S)


def current(text):
    return text.replace("CliffWalking-v1", CLIFF).replace("Taxi-v4", TAXI)


@pytest.fixture
def algorithms_restored():
    before = dict(ALGORITHMS)
    yield
    ALGORITHMS.clear()
    ALGORITHMS.update(before)


@pytest.mark.usefixtures("algorithms_restored")
@pytest.mark.parametrize(
    "page",
    [pytest.param(p, id=p.name, marks=[pytest.mark.tools] * (p.name == "tools.md")) for p in PAGES],
)
def test_examples(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    shutil.copytree(ROOT / "envs", "envs")
    (tmp_path / "agents").mkdir()
    for file in (ROOT / "agents").iterdir():
        (tmp_path / "agents" / file.name).write_text(current(file.read_text()))
    monkeypatch.setitem(sys.modules, "example", example := ModuleType("example"))
    for language, title, block in BLOCK.findall(current(page.read_text(encoding="utf-8"))):
        if title:
            (tmp_path / title).write_text(block, encoding="utf-8")
        elif language == "python":
            exec(compile(block, page.name, "exec"), vars(example))
            printed = capsys.readouterr().out
            for promised in re.findall(r"# prints (.*)", block):
                assert promised in printed
        elif language == "sh":
            for line in block.splitlines():
                if line.startswith("sarsa-gym "):
                    assert main(shlex.split(line, comments=True)[1:]) == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target
