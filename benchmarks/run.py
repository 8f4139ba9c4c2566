"""Prints the manual's tables.

    python benchmarks/run.py [--write] [SECTION ...]

Needs Linux, a C compiler and the `bench` extra. Run it while the machine is otherwise idle.
"""

import argparse
import importlib
import io
import re
import warnings
from contextlib import redirect_stdout
from pathlib import Path

SPEED = (  # The tables of docs/performance.md.
    "plain",
    "workers",
    "compiled",
    "studies",
    "features",
    "prediction",
    "linear",
    "step_time",
    "estimates",
    "startup",
    "sizes",
)
SECTIONS = (
    *SPEED,
    "textbook",
    "defaults",
    "exploration",
    "planner",
    "logs",
    "large_ablations",
    "ppo",
    "games",
)


def write(printed: str) -> None:
    """Put each table under the comment in the manual that has its title."""
    for page in Path(__file__).parent.parent.glob("docs/*.md"):
        text = page.read_text("utf-8")
        for title, table in re.findall(r"^### (.*)\n\n((?:\|.*\n)+)", printed, re.M):
            marker = f"<!-- {title} -->\n"
            old = re.search(rf"{re.escape(marker)}(\|.*\n)*", text)
            text = text.replace(old[0], marker + table) if old else text
        page.write_text(text, "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sections", nargs="*", metavar="SECTION", help=", ".join(["speed", *SECTIONS])
    )
    parser.add_argument("--write", action="store_true", help="also update the manual's tables")
    asked = (options := parser.parse_args()).sections or SECTIONS
    chosen = [each for name in asked for each in (SPEED if name == "speed" else [name])]
    if unknown := set(chosen) - set(SECTIONS):
        parser.error(f"unknown section {unknown.pop()}; choose from {', '.join(SECTIONS)}")
    warnings.filterwarnings("ignore", "no reward has been seen")
    for section in chosen:
        if not options.write:
            importlib.import_module(section).main()
            continue
        with redirect_stdout(io.StringIO()) as printed:
            importlib.import_module(section).main()
        print(printed.getvalue(), flush=True)
        write(printed.getvalue())
