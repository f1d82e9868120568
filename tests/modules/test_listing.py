"""avail, spider and their relatives, where no recorded case says what is right."""

import re

import pytest
from harness import Site


@pytest.mark.parametrize("width", [40, 80, 200])
def test_columns_fit_and_hold_every_module(site: Site, width: int) -> None:
    names = [f"{'n' * (1 + number % 17)}{number}/1" for number in range(60)]
    for name in names:
        site.write(f"{name}.lua")
    rows = [line for line in site.says(f"module --width={width} avail").splitlines() if re.match(r"   n", line)]
    assert width // 2 < max(map(len, rows)) <= width
    assert sorted(" ".join(rows).split()) == sorted(names)


def test_the_legend_explains_only_the_marks_in_use(site: Site) -> None:
    site.use("features/basic")
    assert re.findall(r"^   (\w):", site.says("module load site; module avail site"), re.M) == ["L", "S"]


@pytest.mark.parametrize("command", ["avail", "-t avail", "overview", "spider", "-t spider", "spider a", "key red"])
def test_a_tree_cannot_steer_the_terminal(site: Site, command: str) -> None:
    site.write("a\x1b[2J/1\x07.lua", 'whatis("Description: \\27[31mred") help("\\27]0;title\\7")')
    said = site.says(f"module {command}")
    assert "\\x1b" in said
    assert not re.search("[\x07\x1b]", said)


@pytest.mark.parametrize("pattern", ["[a", "a%", "(a", "a)", "[]", "zzz["])
def test_a_bad_pattern_is_refused(site: Site, pattern: str) -> None:
    site.write("a/1.lua")
    outcome = site.run(f"module -r avail '{pattern}'")
    assert outcome.status == 1
    assert f"the pattern '{pattern}'" in outcome.err


@pytest.mark.parametrize("pattern", ["[]a]", "[^]b]", "[%]a]", "(a)/%d", "^A%D"])
def test_a_good_pattern_is_taken(site: Site, pattern: str) -> None:
    site.write("a/1.lua")
    assert site.says(f"module -t -r avail '{pattern}'").endswith("a/1\n")


def test_spider_suggests_a_near_name(site: Site) -> None:
    site.use("features/hierarchy/Core")
    for typed in ("openmip", "openmpi/9"):
        outcome = site.run(f"module spider {typed}")
        assert outcome.status == 1
        assert "module spider openmpi`" in outcome.err


def test_spider_follows_an_alias(site: Site) -> None:
    site.use("features/defaults/first")
    assert "module load split/1.0" in site.says("module spider shortcut")


def test_spider_ends_when_folders_add_each_other(site: Site) -> None:
    for here, there in (("one", "two"), ("two", "three"), ("three", "one"), ("three", "two")):
        site.write(f"{here}/to-{there}/1.lua", f'prepend_path("MODULEPATH", "{site.tree}/{there}")')
    site.write("three/goal/1.lua")
    site.use(site.tree / "one")
    assert re.findall(r"^      (\S.*)", site.says("module spider goal"), re.M) == ["to-two/1  to-three/1"]


def test_spider_names_the_fault_in_a_modulefile(site: Site) -> None:
    site.use("features/broken")
    assert "syntax/1.0.lua:" in site.says("module spider syntax")


def test_searching_runs_no_program_and_writes_no_file(site: Site) -> None:
    site.write("a/1.lua", 'os.execute("touch ran") capture("touch ran") io.open("ran", "w")')
    site.write("b/1", "#%Module\ncatch {exec touch ran}\ncatch {open ran w}\nputs stdout {touch ran}")
    site.says("module avail; module spider; module keyword a")
    assert not (site.home / "ran").exists()


def test_avail_lists_recipes(site: Site) -> None:
    site.use("features/basic")
    site.says("module load hello; module export training")
    assert re.search(r"Recipes.*\n   training", site.says("module avail"))
    assert "training" not in site.says("module avail hello") + site.says("module -t avail")


def test_categories(site: Site) -> None:
    site.write("a/1.lua", 'whatis("Category: Maths, library")')
    site.write("a/2.lua", 'whatis("Category: maths")')
    site.write("b/1.lua", 'whatis("Category: library")')
    assert site.says("module category") == "library\nmaths\n"
    assert site.says("module category math").splitlines()[-1] == "   a (2)"


def test_avail_says_when_there_is_no_modulepath(site: Site) -> None:
    outcome = site.run("module avail", MODULEPATH="")
    assert outcome.status == 1
    assert "module use" in outcome.err
