#!/usr/bin/python3
"""Runs random commands on random trees under Lmod and under Muster, and compares the shells after each command.

A difference is cut down to a few lines, and printed in the form of a conformance case.
"""

import argparse
import difflib
import os
import shlex
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path

from harness import BUILD, ROOT
from random_sites import Scenario, make_scenario

LMOD = Path("/usr/share/lmod/lmod/init/bash")
MUSTER = BUILD / "share/muster/init/bash"

loader = SourceFileLoader("conformance", str(ROOT / "tests/conformance/modules/run"))
conformance = sys.modules["conformance"] = module_from_spec(spec_from_loader("conformance", loader))
loader.exec_module(conformance)


def transcript(scenario: Scenario, set_up: Path) -> list[list[str]]:
    """For each command: itself, its output, its status and the variables that it leaves."""
    steps = [conformance.Step(f"{command}; echo status $?; envdiff", []) for command in scenario.commands]
    with tempfile.TemporaryDirectory() as trees:
        for name, lines in scenario.files.items():
            path = Path(trees, "own", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("".join(f"{line}\n" for line in lines))
        case = conformance.execute(conformance.Case("random", ["own/core"], steps), set_up, Path(trees))
    return [step.lines() for step in case.steps]


def up_to_difference(scenario: Scenario, set_up: Path = MUSTER) -> Scenario | None:
    """The scenario as far as the first command after which the two differ; None if they never do."""
    for count, (theirs, ours) in enumerate(zip(transcript(scenario, LMOD), transcript(scenario, set_up)), 1):
        if theirs != ours:
            return replace(scenario, commands=scenario.commands[:count])
    return None


def without_some(items: list[str]) -> Iterator[set[str]]:
    size = max(len(items) // 2, 1)
    while size:
        yield from (set(items[start : start + size]) for start in range(0, len(items), size))
        size //= 2


def shrink(scenario: Scenario) -> Scenario:
    for start in reversed(range(len(scenario.commands) - 1)):
        if start < len(scenario.commands) - 1:
            fewer = scenario.commands[:start] + scenario.commands[start + 1 :]
            scenario = up_to_difference(replace(scenario, commands=fewer)) or scenario
    for dropped in without_some(list(scenario.files)):
        if dropped & scenario.files.keys():
            files = {name: lines for name, lines in scenario.files.items() if name not in dropped}
            if any(name.startswith("core/") for name in files):
                scenario = up_to_difference(replace(scenario, files=files)) or scenario
    return scenario


def report(seed: int, scenario: Scenario) -> str:
    theirs, ours = transcript(scenario, LMOD)[-1], transcript(scenario, MUSTER)[-1]
    return "\n".join(
        [
            f"== seed-{seed}: own/core",
            *(f"$ put {shlex.join([name, *lines])}" for name, lines in scenario.files.items()),
            *(f"$ {command}" for command in scenario.commands),
            *difflib.unified_diff(theirs, ours, "Lmod", "Muster", n=0, lineterm=""),
        ]
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="of the first tree")
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--length", type=int, default=40, help="commands on each tree")
    parser.add_argument("--no-shrink", action="store_true", help="report a difference with its whole tree")
    arguments = parser.parse_args()

    def agrees(seed: int) -> bool:
        if differing := up_to_difference(make_scenario(seed, arguments.length)):
            print(report(seed, differing if arguments.no_shrink else shrink(differing)) + "\n", flush=True)
        return differing is None

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = list(pool.map(agrees, range(arguments.seed, arguments.seed + arguments.trees)))
    print(f"{outcomes.count(True)} passed, {outcomes.count(False)} failed")
    return int(not all(outcomes))


if __name__ == "__main__":
    sys.exit(main())
