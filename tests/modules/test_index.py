"""The index behind avail and spider is used, and is never stale."""

import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from harness import BUILD, Site


def described(text: str) -> str:
    return f'whatis("Description: {text}")\n'


def index_files(site: Site) -> list[Path]:
    return list(site.home.glob(".cache/muster/modules/*"))


def modulefiles_opened(site: Site, *words: str) -> list[str]:
    trace = site.folder / "trace"
    command = ["strace", "-o", trace, "-e", "trace=open,openat", BUILD / "bin/muster-module", "bash", *words]
    subprocess.run(command, env=site.environment, capture_output=True, check=True)
    return re.findall(r'(?:"|/)(\w+(?:/\d+)?\.lua|\w+/\d+|\d+)", O_RDONLY(?!.*O_DIRECTORY)', trace.read_text())


def settle(site: Site) -> None:
    """Waits until spider answers from the index alone. Files that were just written are not indexed."""
    deadline = time.monotonic() + 20
    while (opened := modulefiles_opened(site, "spider")) or len(index_files(site)) < 2:
        assert time.monotonic() < deadline, opened


def test_only_changed_files_are_read_again(site: Site) -> None:
    for name in "abc":
        site.write(f"{name}/1.lua", described(name))
    assert len(modulefiles_opened(site, "spider")) == 3
    settle(site)
    site.write("b/1.lua", described("changed"))
    assert modulefiles_opened(site, "avail") == ["b/1.lua"]
    settle(site)
    assert len(modulefiles_opened(site, "--ignore_cache", "spider")) == 3


def test_an_edit_that_keeps_the_size_and_time_is_seen(site: Site) -> None:
    path = site.write("a/1.lua", described("old"))
    settle(site)
    before = path.stat()
    path.write_text(described("new"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "new" in site.says("module spider a")


def test_edits_in_quick_succession_are_seen(site: Site) -> None:
    path = site.write("a/1.lua")
    edit_and_look = f"echo 'whatis(\"Description: v'$n'\")' > {path}; module --redirect spider"
    outcome = site.run(f"for n in {{100..199}}; do {edit_and_look}; done")
    assert re.findall(r"v(\d+)", outcome.out) == [str(n) for n in range(100, 200)]


def test_replaced_added_and_removed_files_are_seen(site: Site) -> None:
    for name in "abc":
        site.write(f"{name}/1.lua", described(f"old {name}"))
    (site.home / "other").write_text(described("new a"))
    settle(site)
    (site.home / "other").rename(site.tree / "a/1.lua")
    (site.tree / "b/1.lua").unlink()
    site.write("aa/1.lua", described("new aa"))
    assert re.findall(r"(?:old|new) \w+", site.says("module spider")) == ["new a", "new aa", "old c"]


def test_a_link_to_another_file_is_seen(site: Site) -> None:
    for age in ("old", "new"):
        (site.home / age).write_text(described(f"is {age}"))
    (site.tree / "a.lua").symlink_to(site.home / "old")
    settle(site)
    (site.tree / "a.lua").unlink()
    (site.tree / "a.lua").symlink_to(site.home / "new")
    assert "is new" in site.says("module spider a")


def test_a_file_that_gains_or_loses_its_tcl_header_is_seen(site: Site) -> None:
    site.write("a/1", "#%Module\n")
    site.write("a/2", "# Module\n")
    settle(site)
    assert site.says("module -t avail a").split()[1:] == ["a/1"]
    site.write("a/1", "# Module\n")
    site.write("a/2", "#%Module\n")
    assert site.says("module -t avail a").split()[1:] == ["a/2"]
    assert site.says("module -t spider").split() == ["a/", "a/2"]


def test_changes_deep_in_a_tree_and_behind_links_are_seen(site: Site) -> None:
    site.write("bio/blast/1.lua")
    (site.tree / "empty/deeper").mkdir(parents=True)
    (site.tree / "bio/blast/2.lua").symlink_to(site.home / "later")
    for change, name in ((site.tree / "empty/deeper/1.lua", "empty/deeper/1"), (site.home / "later", "bio/blast/2")):
        shutil.rmtree(site.home / ".cache", ignore_errors=True)
        settle(site)
        assert name not in site.says("module -t avail").split()
        change.touch()
        assert name in site.says("module -t avail").split()


def test_a_changed_setting_is_seen(site: Site) -> None:
    site.write("a/1", "#%Module")
    site.write("b/1.lua")
    settle(site)
    assert site.says("module -t spider", LMOD_IGNORE_DIRS="b") == "a/\na/1\n"
    assert site.says("module -t spider", LMOD_ALLOW_TCL_MFILES="no") == "b/\nb/1\n"


def test_a_changed_modulerc_is_seen(site: Site) -> None:
    site.write("a/1.lua")
    site.write("a/2.lua")
    settle(site)
    site.write("a/.modulerc.lua", 'hide_version("a/2")')
    assert site.says("module -t spider").split() == ["a/", "a/1"]
    shutil.rmtree(site.home / ".cache")
    settle(site)
    site.write("a/.modulerc.lua", 'hide_version("a/1")')
    assert site.says("module -t spider").split() == ["a/", "a/2"]


READERS = {
    "a/1.lua": 'whatis("Description: is " .. io.open(os.getenv("HOME") .. "/part"):read("l"):match("%a+$"))',
    "b/1": '#%Module\nsource $env(HOME)/part\nmodule-whatis "Description: is $age"',
    "c/1": '#%Module\nmodule-whatis "Description: is [lindex [read [open $env(HOME)/part]] end]"',
}


@pytest.mark.parametrize("name", READERS)
def test_a_change_to_a_file_that_a_modulefile_reads_is_seen(site: Site, name: str) -> None:
    site.write(name, READERS[name])
    (site.home / "part").write_text("set age old\n")
    settle(site)
    assert "is old" in site.says("module spider")
    (site.home / "part").write_text("set age new\n")
    assert "is new" in site.says("module spider")


TESTERS = {
    "a/1.lua": 'if isFile(os.getenv("HOME") .. "/flag") then whatis("Description: raised") end',
    "b/1.lua": 'if lfs.attributes(os.getenv("HOME") .. "/flag") then whatis("Description: raised") end',
    "c/1.lua": 'if isAvail("flag") then whatis("Description: raised") end',
    "d/1": '#%Module\nif {[file exists $env(HOME)/flag]} { module-whatis "Description: raised" }',
    "e/1": '#%Module\nif {[glob -nocomplain $env(HOME)/fl*] ne ""} { module-whatis "Description: raised" }',
}


@pytest.mark.parametrize("name", TESTERS)
def test_a_file_that_appears_is_seen(site: Site, name: str) -> None:
    site.write(name, TESTERS[name])
    settle(site)
    assert "raised" not in site.says("module spider")
    (site.home / "flag").touch()
    site.write("flag/1.lua")
    assert "raised" in site.says("module spider")


ASKERS = {
    "a/1.lua": 'whatis("Description: is " .. (os.getenv("KIND") or "unset"))',
    "b/1": '#%Module\nmodule-whatis "Description: is [expr {[info exists env(KIND)] ? $env(KIND) : {unset}}]"',
}


@pytest.mark.parametrize("name", ASKERS)
def test_a_changed_variable_is_seen(site: Site, name: str) -> None:
    site.write(name, ASKERS[name])
    settle(site)
    assert "is gpu" in site.says("module spider", KIND="gpu")
    assert "is cpu" in site.says("module spider", KIND="cpu")
    assert "is unset" in site.says("module spider")


def test_a_damaged_index_is_replaced(site: Site) -> None:
    site.write("a/1.lua", described("right"))
    settle(site)
    for index in index_files(site):
        whole = index.read_bytes()
        for damaged in (b"", whole[:-3], whole.replace(b"a/1", b"b/1").replace(b"right", b"wrong"), b"\xff" * 100):
            index.write_bytes(damaged)
            assert "a/1\n    right" in site.says("module spider")
            assert index.read_bytes() == whole


@pytest.mark.parametrize("home", ["/dev/null", "/proc/absent", ""])
def test_no_place_for_an_index_is_no_error(site: Site, home: str) -> None:
    site.write("a/1.lua")
    assert site.says("module -t spider", HOME=home) == "a/\na/1\n"


def test_many_writers_leave_one_whole_index(site: Site) -> None:
    for number in range(200):
        site.write(f"m{number}/1.lua", described(f"number {number}"))
    settle(site)
    expected = site.says("module spider")
    site.says("for n in {1..8}; do module --ignore_cache spider 2>out$n & module spider 2>read$n & done; wait")
    assert {path.read_text() for path in [*site.home.glob("out*"), *site.home.glob("read*")]} == {expected}
    assert len(index_files(site)) == 2
    assert modulefiles_opened(site, "spider") == []
