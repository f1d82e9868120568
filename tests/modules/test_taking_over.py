"""People move from Lmod with shells running, jobs queued and collections saved."""

from pathlib import Path

import pytest
from harness import Site

LMOD = Path("/usr/share/lmod/lmod/init/bash")
pytestmark = pytest.mark.skipif(not LMOD.exists(), reason="Debian's lmod is not installed")


def after_lmod(site: Site, with_lmod: str, with_muster: str) -> list[str]:
    script = f"""path=$MODULEPATH; . {LMOD}; export MODULEPATH=$path
        {with_lmod}
        export MUSTER_MODULE=yes; {site.set_up("bash")}
        set -e; {with_muster}"""
    outcome = site.run_bare(script)
    assert outcome.status == 0, outcome.err
    return outcome.out.splitlines()


def test_loaded_modules_keep_their_counts_and_pushed_values(site: Site) -> None:
    site.write("base/1.lua", "add_property('lmod', 'sticky')")
    site.write("lib/1.lua")
    for name in "ab":
        site.write(f"{name}/1.lua", f"depends_on('lib') prepend_path('P', '/shared') pushenv('CC', '{name}')")
    step = 'echo "$LOADEDMODULES $P $CC"'
    lines = after_lmod(site, "export CC=mine; module load base a b", f"module unload b; {step}; module purge; {step}")
    assert lines == ["base/1:lib/1:a/1 /shared a", "base/1  mine"]


def test_a_collection_of_a_hierarchy_is_restored(site: Site) -> None:
    site.use("features/hierarchy/Core")
    lines = after_lmod(
        site,
        "module load gcc/12 openmpi hdf5; module save work; module purge",
        'module --redirect -t savelist; module restore work; echo $LOADEDMODULES; module purge; echo "$MODULEPATH"',
    )
    assert lines == ["work", "gcc/12:openmpi/4.1:hdf5/1.14", site.environment["MODULEPATH"]]
