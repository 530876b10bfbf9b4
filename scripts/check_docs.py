"""Compiles every ```cpp block of the README and docs/ as a translation unit of its own."""

import argparse
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from checks import ROOT, Check, run_checks

BLOCK = re.compile(r"^[ \t]*```cpp[ \t]*\n(.*?)^[ \t]*```", re.MULTILINE | re.DOTALL)
# An example may name a value just to show its type. And after `#line`, GCC takes it for a header, where a type
# with no linkage would be a mistake.
FLAGS = ["-std=c++23", "-Iinclude", "-fsyntax-only", "-Wall", "-Wextra", "-Werror", "-Wno-unused-variable",
         "-Wno-unused-but-set-variable", "-Wno-unused-parameter", "-Wno-unused-function",
         "-Wno-subobject-linkage", "-Wno-unknown-warning-option", "-x", "c++", "-"]


def page_checks(page: Path, compiler: list[str]) -> Iterator[Check]:
    text = page.read_text("utf-8")
    name = page.relative_to(ROOT)
    for block in BLOCK.finditer(text):
        line = text.count("\n", 0, block.start(1)) + 1
        # The directive makes an error point into the page.
        yield Check(f"{name}:{line}", compiler + FLAGS, stdin=f'#line {line} "{name}"\n{block[1]}')


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, required=True)
    parser.add_argument("--compiler", type=shlex.split, required=True, help="with the flags of dependencies")
    arguments = parser.parse_args()

    pages = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/**/*.md"))]
    return run_checks([check for page in pages for check in page_checks(page, arguments.compiler)], arguments.jobs)


if __name__ == "__main__":
    sys.exit(main())
