"""Checks the project's C++ with clang-format and clang-tidy, or rewrites it with clang-format."""

import argparse
import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from checks import ROOT, Check, run_checks

UNSHARED_FLAGS = re.compile(r" (-include-pch \S+|-O\d|-fPI[CE]|-pthread|-fsanitize=\S+|-mllvm \S+)")


def project_files() -> list[Path]:
    """Every source and header, committed or not, outside build folders."""
    folders = [path for path in ROOT.iterdir() if path.is_dir() and not path.name.startswith((".", "build"))]
    return sorted(path for folder in folders for path in folder.rglob("*.[ch]pp"))


def common_command(entry: dict[str, str]) -> list[str]:
    """An entry's compiler and flags, without its files and those that keep units from sharing a precompiled header."""
    words = shlex.split(UNSHARED_FLAGS.sub("", entry["command"].partition(" -MD ")[0]))
    compiler, *flags = words[1:] if words[0].endswith("ccache") else words
    # Clang's configuration, which may choose the standard library, lies beside the program and not its links.
    return [str(Path(shutil.which(compiler)).resolve()), *flags]


def write_database(build: Path) -> list[dict[str, str]]:
    """Leaves the C++ units' commands in the folder `lint`, with one precompiled header, which halves the time."""
    database = json.loads((build / "compile_commands.json").read_text("utf-8"))
    # The explorer of races compiles the runtime a second time.
    database = [entry for entry in database
                if entry["file"].endswith(".cpp") and "explored-runtime" not in entry["output"]]
    (build / "lint").mkdir(exist_ok=True)
    header = str(build.resolve() / "lint/standard.pch")
    subprocess.run([*common_command(database[0]), "-xc++-header", ROOT / "pch/standard.hpp", "-o", header],
                   cwd=build, check=True)
    for entry in database:
        # The public headers are checked with the libraries and the samples, and need not be with each test.
        skipped = [f"-isystem{ROOT / 'include'}"] if re.match(r"\.\./(tests|bench)/", entry["file"]) else []
        entry["command"] = shlex.join([*common_command(entry), *skipped, "-include-pch", header, "-c", entry["file"]])
    (build / "lint/compile_commands.json").write_text(json.dumps(database), "utf-8")
    return database


def tidy_checks(tool: str, build: Path, files: list[Path]) -> list[Check]:
    """One check for each unit that the build compiles. Headers and merged sources are checked as its parts."""
    database = write_database(build)
    compiled = {Path(entry["directory"], entry["file"]).resolve() for entry in database}
    unit_of = {(unit.parent / part).resolve(): unit for unit in compiled if "-unity" in unit.name
               for part in re.findall(r"#include<(.*)>", unit.read_text("utf-8"))}
    sources = dict.fromkeys(unit_of.get(path, path) for path in files if path.suffix == ".cpp")
    command = [tool, "--quiet", "-p", str(build / "lint"), f"--config-file={ROOT / '.clang-tidy'}"]
    merged = ["--checks=-bugprone-suspicious-include", r"--header-filter=\.[ch]pp$"]
    # A source that is not built here gets its neighbours' flags, and is skipped only if it lacks a header.
    return [Check(f"clang-tidy {path.relative_to(ROOT)}",
                  [*command, *(merged if "-unity" in path.name else []), str(path)],
                  excuse="" if path in compiled else "file not found") for path in sources]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="files or folders; default: all")
    parser.add_argument("--jobs", type=int, required=True)
    parser.add_argument("--clang-format", required=True)
    parser.add_argument("--rewrite", action="store_true")
    parser.add_argument("--clang-tidy")
    parser.add_argument("--build", type=Path, help="the folder whose flags clang-tidy uses")
    arguments = parser.parse_args()

    wanted = [path.resolve() for path in arguments.files] or [ROOT]
    files = [path for path in project_files() if any(map(path.is_relative_to, wanted))]
    if not files:
        parser.error("no C++ file of the project is among those named")

    mode = ["-i"] if arguments.rewrite else ["--dry-run", "--Werror"]
    checks = [Check("clang-format", [arguments.clang_format, *mode, *map(str, files)])]
    if arguments.clang_tidy:
        checks += tidy_checks(arguments.clang_tidy, arguments.build, files)
    return run_checks(checks, arguments.jobs)


if __name__ == "__main__":
    sys.exit(main())
