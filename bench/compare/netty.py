"""Netty as a peer. A JVM is slow to start and to warm up, so each lives for the whole comparison.

Between its runs it is stopped, so that its compiler and its collector disturb no other contender.
"""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from programs import Benchmark, RunFailed
from results import Sample

SOURCES = Path(__file__).resolve().parents[1] / "netty"
JARS = [Path(f"/usr/share/java/{name}.jar") for name in
        ("netty-common", "netty-buffer", "netty-resolver", "netty-transport", "netty-codec", "netty-codec-http",
         "netty-handler", "jctools-core")]
# A collector for throughput, and Netty's checks for misuse turned off.
OPTIONS = ["-XX:+UseParallelGC", "-Xms1g", "-Xmx3g", "-Dio.netty.leakDetection.level=disabled",
           "-Dio.netty.buffer.checkAccessible=false", "-Dio.netty.buffer.checkBounds=false"]
# In lengths of one run: for a JVM's first row, and for each later one.
FIRST_WARM_UP, LATER_WARM_UP = 100, 20


class Jvm:
    """Runs one source file, from when it is first needed."""

    def __init__(self, source: str, cleanup: ExitStack, on_first_core: bool = False):
        self.source, self.cleanup, self.on_first_core = source, cleanup, on_first_core
        self.process: subprocess.Popen | None = None
        self.first_line = ""
        self.warm_families: set[str] = set()

    def start(self) -> None:
        def pin() -> None:
            os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

        command = ["java", *OPTIONS, "-cp", os.pathsep.join(map(str, JARS)), str(SOURCES / self.source)]
        self.process = self.cleanup.enter_context(
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8",
                             preexec_fn=pin if self.on_first_core else None))
        self.cleanup.callback(self.process.kill)
        self.first_line = self.read_line()

    @contextmanager
    def awake(self) -> Iterator[None]:
        if self.process is None:
            self.start()
        if self.process.poll() is not None:
            raise RunFailed(f"{self.source} has ended with the status {self.process.wait()}")
        self.process.send_signal(signal.SIGCONT)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGSTOP)

    def read_line(self) -> str:
        line = self.process.stdout.readline()
        if not line:
            raise RunFailed(f"{self.source} has ended with the status {self.process.wait()}")
        return line.strip()


@dataclass
class JvmBenchmark(Benchmark):
    jvm: Jvm | None = None
    warms_up: bool = True

    def run_awake(self, seconds: float) -> Sample:
        raise NotImplementedError

    def run(self, seconds: float) -> Sample:
        with self.jvm.awake():
            if self.warms_up and self.family not in self.jvm.warm_families:
                end = time.monotonic() + seconds * (LATER_WARM_UP if self.jvm.warm_families else FIRST_WARM_UP)
                self.jvm.warm_families.add(self.family)
                while time.monotonic() < end:
                    self.run_awake(4 * seconds)
            return self.run_awake(seconds)


class LoadedServer(JvmBenchmark):
    """A benchmark program sends the load."""

    def run_awake(self, seconds: float) -> Sample:
        return Benchmark.run(self, seconds, GYRE_BENCH_RESIDENT=f"{self.jvm.process.pid} {self.jvm.first_line}")


class LoopRow(JvmBenchmark):
    """The JVM does it all."""

    def run_awake(self, seconds: float) -> Sample:
        if not self.operations_to_fill(seconds):
            self.ask(2000)
        return self.ask(self.operations_to_fill(seconds))

    def ask(self, operations: int) -> Sample:
        print(self.family, self.size, operations, file=self.jvm.process.stdin, flush=True)
        sample = json.loads(self.jvm.read_line())
        self.last_nanoseconds = sample["time"]
        return sample


def with_netty(benchmarks: list[Benchmark], cleanup: ExitStack, warms_up: bool) -> list[Benchmark]:
    """Gives each benchmark called `netty` the server `<Group>Server.java`, and adds the rows of Loops.java."""
    native = [each for each in benchmarks if each.contender != "netty"]
    if not shutil.which("javac") or not all(map(Path.exists, JARS)):
        print("Going on without Netty, which needs Debian's libnetty-java and a JDK", file=sys.stderr)
        return native

    added: list[Benchmark] = []
    servers: dict[str, Jvm] = {}
    for each in benchmarks:
        if each.contender == "netty":
            source = f"{each.family.split('/')[0].title()}Server.java"
            jvm = servers.setdefault(source, Jvm(source, cleanup, on_first_core=True))
            added.append(LoadedServer(**vars(each), jvm=jvm, warms_up=warms_up))

    loop_rows = [each for each in native if each.family.startswith("loop/") and each.contender == "gyre"]
    if loop_rows:
        loops = Jvm("Loops.java", cleanup)
        with loops.awake():
            added += [LoopRow(each.family, "netty", each.size, each.fixed_operations, jvm=loops, warms_up=warms_up)
                      for each in loop_rows if each.family in loops.first_line.split()]
    return native + added
