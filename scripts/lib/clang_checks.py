#!/usr/bin/env python3
"""Runs clang-tidy and the co_await check on C++ files, skipping those that have passed before as they are.

A pass is remembered under a hash of the command, the tool's version and settings, the file, and the project's
headers that it includes. Paths are relative to the project's root, which must be the current folder, so that all
checkouts share one cache. After upgrading a system library, remove the cache to check everything again.

clang-tidy spends most of its time in headers, so it takes files in batches. A file passes in a batch without findings,
or alone. Only findings on a file alone are reported.
"""

import argparse
import functools
import hashlib
import json
import math
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from batches import Batch, Source, batches_of, with_includes

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "muster-lint"
BUILD = Path("build-lint")
TIDY = ("clang-tidy-19", "--quiet")
FINDING = re.compile(r"^(.+?):(\d+):\d+: error: ", re.MULTILINE)
COMPILE_ERROR = re.compile(FINDING.pattern + r".*\[clang-diagnostic-error\]$", re.MULTILINE)
# Larger batches save little more, and a finding in one has the rest of it checked again.
MOST_FILES_IN_BATCH = 32

# g++ 12.2 destroys a braced aggregate or a capturing lambda twice if it is a temporary inside a co_await.
CO_AWAIT_MATCHER = "coawaitExpr(isExpansionInMainFile(), hasDescendant(expr(anyOf(initListExpr(), lambdaExpr()))))"
CO_AWAIT_ADVICE = "g++ 12 destroys this temporary twice: name it in a statement before the co_await"
CO_AWAIT_MISTAKES = Path("tests/lint/co_await_mistakes.cpp")


@functools.cache
def compile_flags() -> dict[Path, list[str]]:
    """The flags that decide how each built file parses. Warnings and code generation are left to g++."""
    root = os.getcwd()
    flags = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        kept = [word.replace(root, ".") for word in words if word.startswith(("-D", "-I", "-isystem"))]
        flags[Path(os.path.relpath(entry["file"], root))] = kept
    return flags


def flags_for(path: Path) -> list[str]:
    """Headers are not compiled by themselves, so they borrow the flags of the nearest file that is."""
    known = compile_flags()
    nearest = max(sorted(known), key=lambda other: len(os.path.commonprefix([other.parts, path.parts])))
    return ["-xc++", "-std=c++23", "-w", *known.get(path, known[nearest])]


def settings_for(path: Path) -> list[Path]:
    return [file for folder in path.parents if (file := folder / ".clang-tidy").exists()]


@functools.cache
def version_of(tool: str) -> str:
    return subprocess.check_output([tool, "--version"], text=True).splitlines()[0]


def run(command: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


@dataclass(frozen=True)
class Check:
    path: Path
    tool: tuple[str, ...]
    # clang-query exits 0 whatever it finds, so its output must be exactly this.
    expected_output: str | None = None
    advice: str = ""

    def command(self) -> list[str]:
        return [*self.tool, str(self.path), "--", *flags_for(self.path)]

    def stamp(self) -> Path:
        digest = hashlib.sha256(repr((version_of(self.tool[0]), self.command())).encode())
        for file in settings_for(self.path) + sorted(with_includes(self.path)):
            digest.update(f"\0{file}\0".encode() + file.read_bytes())
        return CACHE / digest.hexdigest()

    def findings(self) -> str:
        result = run(self.command())
        if result.returncode == 0 and self.expected_output in (None, result.stdout.strip()):
            return ""
        output = re.sub(r"^\d+ warnings? generated\.\n", "", result.stdout, flags=re.MULTILINE)
        return f"{output}{self.path}: {self.advice or f'{self.tool[0]} failed'}"

    def passes(self) -> bool:
        stamp = self.stamp()
        if stamp.exists():
            return True
        if findings := self.findings():
            print(findings, flush=True)
            return False
        self.remember_pass(stamp)
        return True

    def remember_pass(self, stamp_before: Path) -> None:
        if stamp_before == self.stamp():  # Otherwise it was edited meanwhile.
            stamp_before.touch()


def suspects_in(batch: Batch) -> set[Source]:
    """The files that may be behind clang-tidy's findings on a batch: none if there are no findings."""
    with tempfile.NamedTemporaryFile("w", dir=BUILD, prefix="batch-", suffix=".cpp") as joined:
        joined.write(batch.text())
        joined.flush()
        result = run([*TIDY, joined.name, "--", *flags_for(batch.sources[0].path)])
    if result.returncode == 0:
        return set()
    suspects = set()
    # Code that does not compile sets off findings everywhere.
    for file, line in COMPILE_ERROR.findall(result.stdout) or FINDING.findall(result.stdout):
        if Path(file).name == Path(joined.name).name:
            suspects.add(batch.source_at(int(line)))
        else:
            suspects.update(source for source in batch.sources if Path(os.path.relpath(file)) in source.files)
    return suspects or set(batch.sources)


def tidy_passes(batch: Batch, stamps: dict[Path, Path]) -> bool:
    """`stamps` are from before the batch's files were read."""
    if len(batch.sources) < 2:
        return all(Check(source.path, TIDY).passes() for source in batch.sources)
    if suspects := suspects_in(batch):
        parts = [Batch([source]) for source in batch.sources if source in suspects]
        parts.append(Batch(source for source in batch.sources if source not in suspects))
        return all([tidy_passes(part, stamps) for part in parts])  # A list, to go on after a failure.
    for source in batch.sources:
        Check(source.path, TIDY).remember_pass(stamps[source.path])
    return True


def tidy_jobs(paths: list[Path], workers: int) -> Iterator[Callable[[], bool]]:
    stamps = {path: stamp for path in paths if not (stamp := Check(path, TIDY).stamp()).exists()}
    alike = defaultdict(list)
    for path in stamps:
        if settings_for(path) == settings_for(BUILD / path.name):
            alike[tuple(flags_for(path))].append(path)
        else:
            yield Check(path, TIDY).passes
    most_files = min(MOST_FILES_IN_BATCH, math.ceil(len(stamps) / workers))
    batches = [batch for group in alike.values() for batch in batches_of(group, most_files)]
    for batch in sorted(batches, key=lambda batch: -len(batch.sources)):
        yield functools.partial(tidy_passes, batch, stamps)


def co_await_check(path: Path) -> Check:
    return Check(path, ("clang-query-19", "-c", f"match {CO_AWAIT_MATCHER}"), "0 matches.", CO_AWAIT_ADVICE)


def co_await_check_works() -> bool:
    """A matcher that finds nothing looks like clean code, so it is tried on known mistakes."""
    lines = CO_AWAIT_MISTAKES.read_text().splitlines()
    marked = {number for number, line in enumerate(lines, start=1) if line.endswith("// Wrong.")}
    found = {int(number) for number in re.findall(r":(\d+):\d+: note", co_await_check(CO_AWAIT_MISTAKES).findings())}
    if not marked or found != marked:
        print(f"{CO_AWAIT_MISTAKES}: the co_await check found lines {sorted(found)}, not {sorted(marked)}")
        return False
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tidy-headers", action="store_true", help="run clang-tidy on headers by themselves too")
    parser.add_argument("files", nargs="+", type=Path)
    options = parser.parse_args()

    CACHE.mkdir(parents=True, exist_ok=True)
    paths = [path for path in options.files if path != CO_AWAIT_MISTAKES]
    workers = len(os.sched_getaffinity(0))
    jobs = list(tidy_jobs([path for path in paths if path.suffix == ".cpp" or options.tidy_headers], workers))
    jobs += [co_await_check(path).passes for path in paths if re.search(r"\bco_await\b", path.read_text())]
    with ThreadPoolExecutor(workers) as pool:
        running = [pool.submit(job) for job in jobs]
    results = [job.result() for job in running]
    if CO_AWAIT_MISTAKES in options.files:
        results.append(co_await_check_works())
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
