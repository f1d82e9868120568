"""Modulefiles that are broken, endless or oddly saved, and the defects of Lmod's that no recorded case can pin."""

import codecs

import pytest
from harness import SHELLS, Site

LUA = 'setenv("PARTLY", "set")\n'
TCL = "#%Module\nsetenv PARTLY set\n"

# Each file, and the line to blame.
BROKEN = {
    "syntax/1.lua": (LUA + "if then\n", 2),
    "call/1.lua": (LUA + "\nno_such_function()\n", 3),
    "endless/1.lua": (LUA + "while true do end\n", 2),
    "stubborn/1.lua": (LUA + "while true do pcall(function() while true do end end) end\n", 2),
    "waiting/1.lua": (LUA + 'capture("sleep 1000")\n', 2),
    "recursive/1.lua": (LUA + "local function f() return 1 + f() end f()\n", 2),
    "name/1.lua": (LUA + 'setenv("A; touch ran", "x")\n', 2),
    "command/1": (TCL + "no-such-command\n", 3),
    "brace/1": (TCL + "if {1} {\n", 3),
    "forever/1": (TCL + "while 1 {}\n", 3),
    "asleep/1": (TCL + "exec sleep 1000\n", 3),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_gives_its_line_and_changes_nothing(site: Site, name: str) -> None:
    text, line = BROKEN[name]
    path = site.write(name, text)
    site.write("fine/1.lua", 'prepend_path("PATH", "/fine")')
    script = f"env >before\nmodule load fine {name.split('/')[0]}\necho $?\nenv | diff before -"
    outcome = site.run(script, MUSTER_MODULE_TIMEOUT="1")
    assert outcome.out == "1\n"
    assert f"{path}:{line}:" in outcome.err


def test_modulefiles_that_load_each_other_are_stopped(site: Site) -> None:
    site.write("a/1.lua", LUA + 'load("b")')
    site.write("b/1", TCL + "module load a")
    outcome = site.run('module load a; echo "$? ${PARTLY-}"')
    assert outcome.out == "1 \n"
    assert f"{site.tree}/b/1:3:" in outcome.err


@pytest.mark.parametrize("name", ["endless/1.lua", "forever/1"])
def test_an_endless_file_does_not_stop_a_search(site: Site, name: str) -> None:
    site.write(name, BROKEN[name][0])
    site.write("fine/1.lua", 'whatis("Description: is found")')
    said = site.says("module spider")
    assert "is found" in said
    assert f"{site.tree}/{name}:" in said


@pytest.mark.parametrize("command", ["purge", "unload lib lua tcl"])
def test_a_file_unloads_after_the_module_whose_variable_it_reads(site: Site, command: str) -> None:
    site.write("lib/1.lua", 'setenv("LIB", "/lib")')
    site.write("lua/1.lua", 'prepend_path("P", "/mine") prepend_path("P", os.getenv("LIB") .. "/lua")')
    site.write("tcl/1", "#%Module\nprepend-path P $env(LIB)/tcl")
    outcome = site.run(f"module load lib lua tcl lib; module {command}; echo $? $P ${{LOADEDMODULES-none}}", P="/mine")
    assert (outcome.out, outcome.err) == ("0 /mine none\n", "")


def test_an_unknown_name_gets_near_matches(site: Site) -> None:
    site.use("saga")
    assert "OpenMPI" in site.run("module load openmip").err
    assert "CUDA/10.0.130" in site.run("module load CUDA/11").err


SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "mark": lambda text: codecs.BOM_UTF8 + text.encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "unended": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_work_as_people_save_them(site: Site, form: str) -> None:
    files = {
        "a/1.lua": 'whatis("Description: café")\nsetenv("A", "one")\n',
        "a/2.lua": "",
        "a/.modulerc.lua": 'module_version("a/1", "default")\n',
        "b/1": "#%Module\nsetenv B \\\n  two\n",
        "b/2": "#%Module\n",
        "b/.version": "#%Module\nset ModulesVersion 1\n",
    }
    for name, text in files.items():
        site.write(name, SAVED_AS[form](text))
    outcome = site.run('module load a b; echo "$A,$B,$LOADEDMODULES"; module --redirect spider a/1 | grep caf')
    assert (outcome.out, outcome.err) == ("one,two,a/1:b/1\n      café\n", "")


@pytest.mark.parametrize("shell", SHELLS)
def test_the_second_line_of_a_value_is_not_run(site: Site, shell: str) -> None:
    site.use("features/environment")
    outcome = site.run("module load lines\nenv -0", shell)
    assert outcome.err == ""
    assert "=first\nsecond\0" in outcome.out


def test_restore_removes_the_variables_of_modules_that_it_drops(site: Site) -> None:
    site.use("features/basic")
    script = "module load tool; module save; module load hello; module restore; echo ${HELLO_VERSION-unset}"
    assert site.run(script).out == "unset\n"


@pytest.mark.parametrize("name", ["shortcut", "byrc/old"])
def test_an_alias_unloads(site: Site, name: str) -> None:
    site.use("features/defaults/first")
    assert site.run(f"module load {name} && module unload {name}; echo $? ${{LOADEDMODULES-none}}").out == "0 none\n"


def test_show_takes_a_tcl_file_that_reads_back_its_own_setenv(site: Site) -> None:
    site.write("a/1", "#%Module\nsetenv ROOT /a\nprepend-path PATH $env(ROOT)/bin")
    assert 'prepend_path("PATH","/a/bin")' in site.says("module show a")


def test_list_marks_a_module_that_the_tree_hides(site: Site) -> None:
    site.use("features/defaults/first")
    assert "secret/2.0 (H)" in site.says("module load secret/2.0; module list")
