#!/usr/bin/env python3
"""Checks that a file under src/ includes only its own folder and those of earlier layers."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# As in docs/architecture.md. Folders on one line are independent of each other.
LAYERS = [
    ["base"],
    ["model"],
    ["scheduler"],
    ["cluster"],
    ["store", "wire"],
    ["trust"],
    ["network"],
    ["launch"],
    ["devices"],
    ["containers", "courier", "files", "fitness", "login", "monitor", "mpi", "pilots", "ssh"],
    ["controller", "agent", "porter", "supervisor"],
    ["faults", "sim", "solver"],
    ["modules", "cli"],
    ["admin", "web"],
    ["programs"],
]
DEPTH = {folder: depth for depth, layer in enumerate(LAYERS) for folder in layer}
# The pure folders that are not kept from clocks, sockets and databases by their place alone.
ONLY_USES = {"solver": {"base"}}
INCLUDE = re.compile(r'\s*#\s*include\s*"([^/"]+)/')


def may_use(folder: str, other: str) -> bool:
    is_earlier = DEPTH.get(other, len(LAYERS)) < DEPTH[folder]
    return other == folder or (is_earlier and other in ONLY_USES.get(folder, DEPTH))


def violations(path: Path) -> Iterator[str]:
    folder = path.parts[1]
    if folder not in DEPTH:
        yield f"{path}: src/{folder} has no layer; add it to scripts/lib/check_layers.py and docs/architecture.md"
        return
    for number, line in enumerate(path.read_text().splitlines(), start=1):
        match = INCLUDE.match(line)
        if match and not may_use(folder, match[1]):
            yield f"{path}:{number}: {folder} may not use {match[1]}; move what they share to an earlier folder"


def main() -> int:
    paths = [path for path in map(Path, sys.argv[1:]) if path.parts[0] == "src"]
    found = [violation for path in paths for violation in violations(path)]
    for violation in found:
        print(violation)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
