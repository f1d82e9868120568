"""The set-up files, and what reaches each shell."""

import os
import shutil
import subprocess
import sys

import pytest
from harness import BUILD, ROOT, SHELLS, Site

every_shell = pytest.mark.parametrize("shell", SHELLS)

AWKWARD = {
    "QUOTES": b"it's \"quoted\" 'twice'",
    "NEWLINES": b"first\ntouch ran\n\nlast\n",
    "SUBSTITUTION": b"$(touch ran) `touch ran` (touch ran) ${HOME} $HOME ~",
    "HISTORY": b"wow! !! !$ \\! ^a^b",
    "BACKSLASHES": b"a\\b \\\\ \\n \\' \\\n end\\",
    "OPERATORS": b"; touch ran & | > ran # * ? [a] {a,b}",
    "SPACES": b"  two  \t tab\r ",
    "OPTION": b"-e",
    "NOTHING": b"",
    "UNICODE": "é 数 🙂".encode(),
    "BYTES": b"\xff\xfe caf\xe9 \x01\x1b\x7f\x81",
    "LONG": b"0123456789 '\n" * 8000,
}


def lua_string(value: bytes) -> str:
    return '"' + "".join(f"\\{byte:03}" for byte in value) + '"'


def variables(text: str) -> dict[str, bytes]:
    """From the output of `env -0`."""
    return {name: os.fsencode(value) for name, _, value in (entry.partition("=") for entry in text.split("\0"))}


def status_of_last(shell: str) -> str:
    return "echo $status" if shell in ("tcsh", "fish") else "echo $?"


@every_shell
@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_any_value_arrives_as_text(site: Site, shell: str, locale: str) -> None:
    site.write("odd/1.lua", "".join(f'setenv("{name}", {lua_string(value)})\n' for name, value in AWKWARD.items()))
    outcome = site.run("module load odd\nenv -0", shell, LC_ALL=locale)
    assert outcome.err == ""
    assert {name: variables(outcome.out).get(name) for name in AWKWARD} == AWKWARD
    assert not (site.home / "ran").exists()
    assert not AWKWARD.keys() & variables(site.run("module load odd\nmodule unload odd\nenv -0", shell).out).keys()


@every_shell
def test_a_pushed_value_comes_back_unchanged(site: Site, shell: str) -> None:
    site.write("push/1.lua", 'pushenv("KEPT", "other")')
    value = b" ".join(AWKWARD[name] for name in ("QUOTES", "NEWLINES", "SUBSTITUTION", "HISTORY", "BACKSLASHES"))
    outcome = site.run("module load push\nmodule unload push\nenv -0", shell, KEPT=os.fsdecode(value))
    assert variables(outcome.out)["KEPT"] == value


def test_a_profile_may_name_its_folder_by_module_use(site: Site) -> None:
    site.write("StdEnv/1.lua", "")
    profile = 'folder=$MODULEPATH; unset MODULEPATH; module use "$folder"; module --initial_load restore'
    outcome = site.run(f"{profile}\nmodule reset\nenv -0", "bash", LMOD_SYSTEM_DEFAULT_MODULES="StdEnv")
    assert outcome.err == ""
    assert variables(outcome.out)["LOADEDMODULES"] == b"StdEnv/1"


@every_shell
def test_redirected_reports_are_text(site: Site, shell: str) -> None:
    text = "it's $(touch ran) `touch ran` 100% \\n! $HOME"
    site.write("odd/1.lua", f"whatis([[Description: {text}]])")
    outcome = site.run("module --redirect spider odd", shell)
    assert text in outcome.out
    assert not (site.home / "ran").exists()


@every_shell
def test_statuses_arrive(site: Site, shell: str) -> None:
    site.use("features/basic")
    commands = {"module load hello": 0, "module load absent": 1, "module is-loaded hello": 0, "ml is-loaded tool": 1}
    commands |= {"module --no-such-option": 1, "ml -hello tool": 0, "module is-loaded tool": 0}
    outcome = site.run("\n".join(f"{command}\n{status_of_last(shell)}" for command in commands), shell)
    assert [min(int(word), 1) for word in outcome.out.split()] == list(commands.values())


@every_shell
def test_a_missing_program_is_a_failure(site: Site, shell: str) -> None:
    lose = {"tcsh": "setenv MUSTER_MODULE_CMD /absent", "fish": "set MUSTER_MODULE_CMD /absent"}
    outcome = site.run(f"{lose.get(shell, 'MUSTER_MODULE_CMD=/absent')}\nmodule list\n{status_of_last(shell)}", shell)
    assert int(outcome.out) != 0


@every_shell
def test_messages_can_be_redirected(site: Site, shell: str) -> None:
    site.use("features/basic")
    outcome = site.run(f"module -t avail tool {'>&' if shell == 'tcsh' else '2>'} listed", shell)
    assert outcome.err == ""
    assert (site.home / "listed").read_text().endswith("tool/3.1\n")


@every_shell
def test_aliases_are_defined_and_removed(site: Site, shell: str) -> None:
    site.write("short/1.lua", 'set_alias("greet", "echo hello")')
    outcome = site.run("module load short\ngreet\nmodule unload short\ngreet", shell, BASHOPTS="expand_aliases")
    assert outcome.out == "hello\n"


@every_shell
def test_a_prefix_and_a_tree_may_have_spaces(site: Site, shell: str) -> None:
    site.prefix = site.folder / "my tools"
    shutil.copytree(BUILD / "share", site.prefix / "share")
    (site.prefix / "bin").mkdir()
    shutil.copy(BUILD / "bin/muster-module", site.prefix / "bin")
    shutil.copy("/bin/true", site.prefix / "bin/muster")
    site.write("my modules/a/1.lua", 'prepend_path("PATH", "/opt/a b")')
    outcome = site.run(f"module use '{site.tree}/my modules'\nml a\nbash -c 'module -t list; printenv PATH'", shell)
    assert outcome.err == "a/1\n"
    assert outcome.out.startswith("/opt/a b:")


@every_shell
def test_a_bash_script_started_from_any_shell_has_module(site: Site, shell: str) -> None:
    site.use("features/basic")
    (site.home / "job").write_text("set -eu\nmodule unload hello\nml tool\necho $LOADEDMODULES\n")
    assert site.run("module load hello\nbash job", shell).out == "tool/3.1\n"


@pytest.mark.parametrize("shell", ["bash", "dash", "zsh"])
def test_a_strict_script_stops_only_at_a_failure(site: Site, shell: str) -> None:
    site.use("features/basic")
    script = f"set -eu\n{site.set_up(shell)}\nmodule purge\nml hello\nmodule is-loaded tool || echo no\n"
    outcome = site.run_bare(script + "module load absent\necho went on", shell)
    assert (outcome.out, outcome.status) == ("no\n", 1)


def test_a_trace_leaves_out_the_assignments(site: Site) -> None:
    site.use("features/basic")
    trace = site.says("set -x\nmodule load hello\n: still traced")
    assert trace == "+ module load hello\n+ : still traced\n"


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_the_plain_set_up_leaves_path_alone(site: Site, shell: str) -> None:
    site.use("features/basic")
    script = f"PATH=/nowhere\n{site.set_up(shell)}\nmodule load site\necho $PATH $LOADEDMODULES"
    assert site.run_bare(script, shell).out == "/nowhere site\n"


OTHERS_MODULE = {
    "dash": "module() { echo theirs; }",
    "tcsh": "alias module 'echo theirs; true'",
    "fish": "function module; echo theirs; end",
}


@pytest.mark.parametrize("shell", OTHERS_MODULE)
def test_a_login_keeps_another_module_system(site: Site, shell: str) -> None:
    script = f"{OTHERS_MODULE[shell]}\n{site.set_up(shell)}\nmodule --redirect list\nprintenv BASH_ENV"
    assert site.run_bare(script, shell).out == "theirs\n"
    assert site.run_bare(script, shell, MUSTER_MODULE="yes").out.startswith("No modules loaded\n")
    # A child of a shell that has Lmod, and one that is told to do without.
    assert site.run("printenv MUSTER_MODULE_CMD", shell, LMOD_CMD="/lmod").out == ""
    assert site.run("printenv MUSTER_MODULE_CMD", shell, MUSTER_MODULE="no").out == ""


def test_a_user_who_switches_from_lmod_takes_their_scripts_along(site: Site) -> None:
    theirs = site.write("lmod/init/bash", "module() { echo theirs; }")
    lmod = {"LMOD_CMD": "/lmod", "MODULESHOME": str(site.tree / "lmod"), "BASH_ENV": str(theirs)}
    assert site.run("bash -c 'module --redirect list'", **lmod).out == "No modules loaded\n"


def test_a_users_own_bash_env_is_kept(site: Site) -> None:
    assert site.run("echo $BASH_ENV", BASH_ENV="/mine").out == "/mine\n"


COMPLETED = {
    "module sw": "module swap",
    "module --ters": "module --terse",
    "module -t avai": "module -t avail",
    "module load hel": "module load hello",
    "module load hello/2": "module load hello/2.0",
    "module load site who": "module load site whoami",
    "module unload t": "module unload tool/3.1",
    "module restore w": "module restore work",
    "module restore sh": "module restore shared",
    "ml tcl": "ml tclwho",
    "ml -to": "ml -tool/3.1",
    "ml pur": "ml purge",
}


@pytest.mark.parametrize("shell", ["bash", "zsh", "tcsh"])
def test_tab_completes(site: Site, shell: str) -> None:
    site.use("features/basic")
    site.says("module load tool; module save work; module export shared")
    tree = site.environment["MODULEPATH"]
    # tcsh would expand the aliases of a line before it ran the command that defines them.
    set_up = f"{site.set_up(shell)}; eval 'module use {tree}'; eval 'module load tool'"
    set_up += "; autoload -U compinit; compinit -uD" * (shell == "zsh")
    press_tab = [sys.executable, ROOT / "tests/packaging/press_tab.py", shell, set_up, *COMPLETED]
    lines = subprocess.run(press_tab, cwd=site.home, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert lines.splitlines() == list(COMPLETED.values())


def test_tab_completes_in_fish(site: Site) -> None:
    site.use("features/basic")
    shortest = "\n".join(f"complete -C '{typed}' | sort | head -n 1" for typed in COMPLETED)
    script = f"module load tool; module save work; module export shared\n{shortest}"
    assert site.run(script, "fish").out.split() == [line.split()[-1] for line in COMPLETED.values()]
