"""Compiles an empty function for each symbol that some objects need from Gyre's third-party libraries."""

import argparse
import re
import subprocess
from pathlib import Path

C_LIBRARIES = ["ssl", "crypto", "z", "llhttp", "nats"]
# The names of C++ libraries are mangled differently on the other system, so those go by their namespace.
CPP_SYMBOL = re.compile(r"_Z[A-Z]*(3fmt|8simdjson)")


def symbols(nm: str, options: list[str], files: list[Path]) -> set[str]:
    if not files:
        return set()
    output = subprocess.check_output([nm, "--just-symbol-name", *options, *files], text=True)
    return {line.partition("@")[0] for line in output.splitlines() if line}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("objects", nargs="*", type=Path)
    parser.add_argument("--zig", required=True)
    parser.add_argument("--target", required=True)
    parser.add_argument("--nm", required=True)
    parser.add_argument("--libraries", type=Path, required=True, help="holds this system's builds of them")
    parser.add_argument("--output", required=True)
    arguments = parser.parse_args()

    libraries = [path for name in C_LIBRARIES for path in arguments.libraries.glob(f"lib{name}.so")]
    provided = symbols(arguments.nm, ["--dynamic", "--defined-only"], libraries)
    needed = symbols(arguments.nm, ["--undefined-only"], arguments.objects)
    if "macos" in arguments.target:
        needed = {name.removeprefix("_") for name in needed}

    source = "".join(f"__attribute__((weak, aligned(16))) void {name}(void) {{}}\n"
                     for name in sorted(needed) if name in provided or CPP_SYMBOL.match(name))
    subprocess.run([arguments.zig, "cc", "-target", arguments.target, "-c", "-x", "c", "-", "-o", arguments.output],
                   input=source, text=True, check=True)


if __name__ == "__main__":
    main()
