"""Random sessions beside Debian's Lmod. differential.py makes longer runs."""

from pathlib import Path

import pytest
from differential import LMOD, MUSTER, report, transcript, up_to_difference
from random_sites import make_scenario

SEEDS = range(1, 13)
LENGTH = 25

pytestmark = pytest.mark.skipif(not LMOD.exists(), reason="needs Debian's lmod package")


@pytest.mark.parametrize("seed", SEEDS)
def test_muster_and_lmod_leave_the_same_shell(seed: int) -> None:
    differing = up_to_difference(make_scenario(seed, LENGTH))
    assert not differing, f"`tests/modules/differential.py --seed {seed} --trees 1`\n{report(seed, differing)}"


def test_the_sessions_load_modules_and_are_refused() -> None:
    lines = [line for seed in SEEDS for step in transcript(make_scenario(seed, LENGTH), MUSTER) for line in step]
    assert "| status 1" in lines
    assert any(line.startswith("| LOADEDMODULES=") and line.count(":") >= 3 for line in lines)


def test_a_planted_fault_is_found(tmp_path: Path) -> None:
    faulty = tmp_path / "init"
    faulty.write_text(f". '{MUSTER}'\nexport LMOD_DUPLICATE_PATHS=yes\n")
    assert any(up_to_difference(make_scenario(seed, LENGTH), faulty) for seed in SEEDS)
