"""Collections outlive the modulefiles that they were saved with."""

import pytest
from harness import Site

SHOW = 'echo "${LOADEDMODULES-none}"'


@pytest.mark.parametrize("newer", ["app/2.lua", "app/1.lua"])
def test_a_changed_module_gets_what_it_now_needs(site: Site, newer: str) -> None:
    for name in ("old/1.lua", "new/1.lua"):
        site.write(name)
    site.write("app/1.lua", "depends_on('old')")
    site.says("module load app && module save")
    site.write(newer, "depends_on('new')")
    outcome = site.run(f"module restore; {SHOW}; module unload app; {SHOW}")
    assert outcome.out.split() == [f"new/1:{newer.removesuffix('.lua')}", "none"]
    assert "has changed since it was saved" in outcome.err


def test_restoring_unsets_the_variables_of_dropped_modules(site: Site) -> None:
    site.write("kept/1.lua")
    site.write("dropped/1.lua", "setenv('DROPPED', 'set')")
    outcome = site.run('module load kept; module save; module load dropped; module restore; echo "${DROPPED-unset}"')
    assert outcome.out == "unset\n"


def test_the_first_format_opens_however_it_was_saved_but_not_when_cut_short(site: Site) -> None:
    site.write("a/1.lua")
    site.write("b/1.lua")
    text = f"# Muster module collection\nfolder path={site.tree}\nmodule name=a version=1 asked=a later=key\nend\n"
    folder = site.home / ".config/muster/collections"
    folder.mkdir(parents=True)
    (folder / "wide").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    (folder / "short").write_text(text.removesuffix("end\n"))
    outcome = site.run(f"module load b; module restore short || {SHOW}; module restore wide && {SHOW}")
    assert outcome.out.split() == ["b/1", "a/1"]
    assert "short is damaged" in outcome.err


def test_many_jobs_may_save_at_once(site: Site) -> None:
    site.write("a/1.lua")
    outcome = site.run("module load a; for i in {1..20}; do module -q save & done; wait; module --redirect -t describe")
    assert (outcome.out, outcome.err) == ("a\n", "")


@pytest.mark.parametrize("newer", ["gcc/2.lua", "gcc/1.lua"])
def test_modules_follow_a_compiler_that_now_adds_another_folder(site: Site, newer: str) -> None:
    for build in ("old", "new"):
        site.write(f"../{build}/mpi/1.lua", f"setenv('MPI', '{build}')")
    site.write("gcc/1.lua", f"prepend_path('MODULEPATH', '{site.folder}/old')")
    site.says("module load gcc mpi && module save")
    site.write(newer, f"prepend_path('MODULEPATH', '{site.folder}/new')")
    assert site.run("module restore; echo $MPI $MODULEPATH").out == f"new {site.folder}/new:{site.tree}\n"
