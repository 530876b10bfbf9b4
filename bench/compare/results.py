"""The samples of a comparison, and the JSON file that holds them."""

from __future__ import annotations

import json
import os
import platform
import re
import shlex
import subprocess
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

# One run's figures by metric. Durations are in nanoseconds.
Sample = dict[str, float]
# A row's figures by contender, then by metric: one for each round.
Figures = dict[str, dict[str, list[float]]]


@dataclass
class Results:
    machine: str
    quick: bool = False
    filtered: bool = False
    failures: list[str] = field(default_factory=list)
    rows: dict[str, Figures] = field(default_factory=dict)

    def add(self, row: str, contender: str, sample: Sample) -> None:
        figures = self.rows.setdefault(row, {}).setdefault(contender, {})
        for metric, value in sample.items():
            rounded = float(f"{value:.4g}")
            figures.setdefault(metric, []).append(int(rounded) if rounded.is_integer() else rounded)

    def save(self, path: Path) -> None:
        """With one line for each row, so that a change shows which were measured anew."""
        head = "".join(f'"{key}": {json.dumps(value)},\n' for key, value in vars(self).items() if key != "rows")
        rows = ",\n".join(f'"{row}": {json.dumps(figures, separators=(",", ":"))}' for row, figures in self.rows.items())
        path.write_text(f'{{\n{head}"rows": {{\n{rows}\n}}}}\n', "utf-8")

    @staticmethod
    def load(path: Path) -> Results:
        return Results(**json.loads(path.read_text("utf-8-sig")))


def describe_machine(build: Path) -> str:
    """The hardware, the system, the compiler and the libraries that are peers."""
    processor = platform.machine()
    if platform.system() == "Linux":
        cpu = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text("utf-8"), re.MULTILINE))
        if "cpu family" in cpu:
            processor = f"{cpu['model name']} (family {cpu['cpu family']}, model {cpu['model']})"
        if "hypervisor" in cpu.get("flags", ""):
            processor += " in a virtual machine"
    command = shlex.split(json.loads((build / "compile_commands.json").read_text("utf-8"))[0]["command"])
    compiler = subprocess.check_output([*takewhile(lambda word: word[0] != "-", command), "--version"], text=True)
    dependencies = json.loads((build / "meson-info/intro-dependencies.json").read_text("utf-8"))
    peers = {f"{each['name']} {each['version']}" for each in dependencies if each["name"] in ("libuv", "simdjson")}
    software = [f"{platform.system()} {re.match(r'[0-9.]*', platform.release())[0]}", compiler.splitlines()[0],
                *sorted(peers)]
    return f"{os.cpu_count()} cores of {processor}; {', '.join(software)}"
