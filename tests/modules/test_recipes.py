"""Exporting and restoring recipes, and the two entry points behind `sbatch --modules`."""

import os
import subprocess
import tomllib

import pytest
from harness import BUILD

SWAPPED = "module load --solve --swap CUDA nlpl-tensorflow NCCL"
ENVIRONMENT = "env | grep -Ev '^(_|OLDPWD|SHLVL)' | sort"


@pytest.fixture
def small(site):
    site.write("app/1.lua", 'depends_on("lib/1") setenv("APP", "one")')
    site.write("lib/1.lua", 'prepend_path("LD_LIBRARY_PATH", "/opt/lib/1/lib64") setenv("LIB_FLAGS", "-l")')
    site.write("lib/2.lua")
    return site


def by_hand(site, text, name="mine"):
    path = site.home / f".config/muster/recipes/{name}.toml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"format = 1\n{text}")
    return path


def engine(site, *words, **variables):
    environment = {name: value for name, value in (site.environment | variables).items() if value is not None}
    return subprocess.run([BUILD / "bin/muster-module", *words], env=environment, capture_output=True, text=True)


def test_a_workaround_can_be_passed_on(site):
    site.use("saga")
    shared = site.folder / "shared"
    shared.mkdir()
    first = site.run(
        f"""{SWAPPED}; {ENVIRONMENT}
        module export {shared}/tf15.toml --description 'TensorFlow with NCCL' --note 'Not tried on a GPU' \\
          --set 'HOROVOD_NCCL_HOME={{NCCL.root}}'"""
    )
    recipe = tomllib.loads((shared / "tf15.toml").read_text())
    assert (recipe["format"], recipe["waivers"], len(recipe["modules"])) == (1, ["gcccuda/2019a:CUDA/10.0.130"], 19)

    site.environment["MUSTER_RECIPE_PATH"] = str(shared)
    for listing in ("recipes", "avail"):
        assert "tf15" in site.says(f"module {listing}") and "TensorFlow with NCCL" in site.says(f"module {listing}")
    second = site.run(f"module load TensorFlow; module restore tf15 && module doctor && {ENVIRONMENT}")
    assert set(second.out.splitlines()) ^ set(first.out.splitlines()) == {
        "HOROVOD_NCCL_HOME=/cluster/software/NCCL/2.4.8-gcccuda-2019a",
        f"MUSTER_RECIPE_PATH={shared}",
    }
    assert "note: Not tried on a GPU" in second.err and "waived: gcccuda/2019a" in second.err
    assert "drift" not in second.err


def test_a_target_brings_the_variables_that_the_set_can_fill(site):
    site.use("saga")
    recipe = tomllib.loads(site.run("module load --solve TensorFlow --for horovod; module export").out)
    assert (recipe["for"], recipe["variables"]) == (["horovod"], {"HOROVOD_CUDA_HOME": "{CUDA.root}"})


def test_restoring_and_exporting_gives_the_same_file(small):
    small.says("module load app; module export mine --note a --set 'V={lib.version}' --description d")
    path = small.home / ".config/muster/recipes/mine.toml"
    written = path.read_text()
    assert "--force replaces it" in small.run("module load lib; module export mine").err
    small.says("module restore mine; module export --force mine")
    assert path.read_text() == written
    assert small.run("module restore mine; module unload app; echo =$LOADEDMODULES").out == "=\n"


def test_exporting_leaves_out_the_variables_of_a_module_that_has_gone(small):
    small.write("tool/1.lua")
    small.says("module load lib tool; module export mine --set 'L={lib.version}' --set 'T={tool.version}'")
    outcome = small.run("module restore mine; module unload tool; module export")
    assert tomllib.loads(outcome.out)["variables"] == {"L": "{lib.version}"}
    assert "the variable T is left out: no module is tool" in outcome.err


def test_a_jobs_modules_include_the_sticky_ones(small):
    small.write("base/1.lua", 'add_property("lmod", "sticky")')
    by_hand(small, 'modules = ["lib/1"]')
    outcome = small.run(f"module load base app; {BUILD}/bin/muster-module job-needs mine")
    assert "modules=base/1:lib/1" in outcome.out.splitlines()


def test_one_written_by_hand_may_leave_out_dependencies(small):
    by_hand(small, 'modules = ["app"]\n[variables]\nV = "{lib.root} {lib.version} {lib.LIB_FLAGS} {as is} ${HOME}"')
    outcome = small.run("module restore mine; echo $LOADEDMODULES $V")
    assert outcome.out == "lib/1:app/1 /opt/lib/1 1 -l {as is} ${HOME}\n"
    assert "app is no exact version, and now means app/1" in outcome.err


def test_a_hierarchy_is_restored_without_modulepath(site):
    site.use("features/hierarchy/Core")
    site.says("module load gcc/12 openmpi hdf5; module export mine")
    assert site.run("module restore mine; echo $LOADEDMODULES", MODULEPATH="").out == "gcc/12:openmpi/4.1:hdf5/1.14\n"


def test_a_module_may_open_a_folder_and_load_from_it(site):
    site.write("top/site/1.lua", f'prepend_path("MODULEPATH", "{site.tree}/more") load("x")')
    site.write("more/x/1.lua")
    site.use(site.tree / "top")
    by_hand(site, 'modules = ["site/1"]')
    site.says("module load site; module export exported")
    for name in ("mine", "exported"):
        assert set(site.run(f"module restore {name}; printf $LOADEDMODULES").out.split(":")) == {"site/1", "x/1"}


def test_the_same_build_is_restored_after_its_compiler_was_loaded_again(site):
    site.write("top/gcc/1.lua", f'prepend_path("MODULEPATH", "{site.tree}/gcc")')
    site.write("top/app/1.lua", 'load("gcc")')
    site.write("top/fftw/3.lua", 'setenv("BUILD", "core")')
    site.write("gcc/fftw/3.lua", 'setenv("BUILD", "gcc")')
    site.use(site.tree / "top")
    assert site.run("module load gcc fftw; module load app; module export mine; echo $BUILD").out == "gcc\n"
    outcome = site.run("module restore mine; echo $BUILD")
    assert outcome.out == "gcc\n" and "drift" not in outcome.err


def test_a_modulefile_that_fails_only_by_itself_is_no_problem(small):
    small.write("picky/1.lua", 'if mode() == "load" then assert(isloaded("lib")) end')
    assert "fails when read by itself" in small.says("module load lib picky; module export mine; module doctor")
    assert small.run("module restore mine; echo $LOADEDMODULES").out == "lib/2:picky/1\n"


def test_a_fallback_that_was_not_needed_is_no_drift(small):
    small.write("fast/1.lua", 'if not isloaded("lib") then load("app") end')
    outcome = small.run("module load lib fast; module export mine; module restore mine; echo $LOADEDMODULES")
    assert outcome.out == "lib/2:fast/1\n" and "warning" not in outcome.err


@pytest.mark.parametrize("shell", ["bash", "zsh", "tcsh", "fish"])
def test_values_stay_text(small, shell):
    value = "it's \"$(touch made)\" `touch made` \\ é\nsecond"
    small.says('module load app; module export mine --set "V=$VALUE" --note "$VALUE"', VALUE=value)
    assert small.run("module restore mine\nprintenv V", shell).out == value + "\n"
    assert not (small.home / "made").exists()


def test_drift_is_reported(small):
    small.says("module load app; module export mine")
    small.write("app/1.lua", 'depends_on("lib/2", "new")')
    small.write("new/1.lua")
    outcome = small.run("module restore mine; echo $? $LOADEDMODULES")
    assert outcome.out == "0 lib/1:new/1:app/1\n"
    for drift in ("modulefile of app/1 has changed", "loads new/1, which the recipe lacks", "loads lib/2, but lib/1"):
        assert drift in outcome.err
    assert "modulefile of lib/1" not in outcome.err


def test_a_version_that_has_gone_is_never_replaced(small):
    small.says("module load lib/1; module export mine")
    (small.tree / "lib/1.lua").rename(small.tree / "lib/1.5.lua")
    outcome = small.run("module load lib/2; module restore mine; echo $? $LOADEDMODULES")
    assert outcome.out == "1 lib/2\n" and "lib/1 is not installed (only 1.5, 2)" in outcome.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_recipe_saved_on_windows(small, encoding):
    (small.home / "r.toml").write_bytes('format = 1\r\nnotes = "Grüße"\r\nmodules = ["app/1"]'.encode(encoding))
    outcome = small.run("module restore r.toml; echo $LOADEDMODULES")
    assert outcome.out == "lib/1:app/1\n" and "note: Grüße" in outcome.err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('modules = ["app/1"', "mine.toml: line 2: "),
        ('modles = ["app/1"]', "did you mean modules?"),
        ("modules = [“app/1”]", "with plain quotes"),
        ('modules = ["lib/1", "lib/2"]', "both lib/1 and lib/2"),
        ('modules = []\nwaivers = ["lib"]', "line 3: 'lib' is not a waiver"),
        ('modules = []\nvariables = { "a;b" = "" }', "line 3: "),
        ('modules = ["app/1"]\nvariables = { V = "{other.root}" }', "V: no module is other"),
        ('modules = ["app/1"]\nvariables = { V = "{app.root}" }', "app/1 has no root"),
        ('modules = []\nvenv = "~/none"', "there is no venv in"),
        ('modules = []\nconda = "none"', "there is no conda environment 'none'"),
    ],
)
def test_a_bad_recipe_changes_nothing(small, text, message):
    by_hand(small, text)
    outcome = small.run("module load lib/2; module restore mine; echo $? $LOADEDMODULES")
    assert outcome.out == "1 lib/2\n" and message in outcome.err


def test_a_venv_is_exported_activated_and_left(small):
    subprocess.run(["/usr/bin/python3", "-m", "venv", "--without-pip", small.home / "my env"], check=True)
    small.says(". 'my env/bin/activate'; module load app; module export mine --set V=new")
    prefix = "python3 -c 'import sys; print(sys.prefix)'"
    outcome = small.run(f"module restore mine; {prefix}; module purge; {prefix}; echo $V $VIRTUAL_ENV", V="old")
    assert outcome.out == f"{small.home}/my env\n/usr\nold\n"


def conda_environment(site):
    prefix = site.home / ".conda/envs/lab"
    for folder in ("conda-meta", "etc/conda/activate.d", "etc/conda/deactivate.d"):
        (prefix / folder).mkdir(parents=True)
    (prefix / "etc/conda/activate.d/a.sh").write_text("export HOOKED=$CONDA_DEFAULT_ENV")
    (prefix / "etc/conda/deactivate.d/a.sh").write_text("unset HOOKED")
    return prefix


def test_a_conda_environment_is_activated_with_its_scripts(small):
    prefix = conda_environment(small)
    small.says("module load app; module export mine --conda lab")
    show = "echo $CONDA_PREFIX $HOOKED $PATH"
    outcome = small.run(f"module restore mine; {show}; module purge; {show}")
    assert outcome.out == f"{prefix} lab {prefix}/bin:/usr/bin:/bin\n/usr/bin:/bin\n"


class TestInJobs:
    def test_needs_come_from_the_rules(self, site):
        site.use("saga")
        loaded = site.run(f"{SWAPPED}; module export tf; echo $LOADEDMODULES").out.strip()
        header, text = engine(site, "job-needs", "tf").stdout.split("\n\n", 1)
        assert header == f"name=tf\nmodules={loaded}\ndriver=410.48\ncapability-min=3.0\ncapability-max=7.5"
        assert text == (site.home / ".config/muster/recipes/tf.toml").read_text()

    def test_asking_runs_no_side_effect_and_the_job_needs_no_modulepath(self, small):
        small.write("app/1.lua", f'load("lib/1") os.execute("echo noise; touch {small.home}/made")')
        by_hand(small, 'modules = ["app/1"]\n[variables]\nV = "{lib.root}"')
        header, text = engine(small, "job-needs", "mine").stdout.split("\n\n", 1)
        assert header == "name=mine\nmodules=lib/1:app/1" and not (small.home / "made").exists()
        command = ["sh", "-c", "echo $LOADEDMODULES $V ${MUSTER_RECIPE_TEXT-gone}; exit 7"]
        done = engine(small, "job-run", "--", *command, MUSTER_RECIPE_TEXT=text.strip(), MODULEPATH=None, HOME=None)
        assert (done.returncode, done.stdout) == (7, "lib/1:app/1 /opt/lib/1 gone\n")

    def test_the_command_gets_its_arguments_after_condas_scripts(self, small):
        conda_environment(small)
        text = by_hand(small, 'modules = ["app/1"]\nconda = "lab"').read_text()
        words = ["sh", "-c", 'printf "%s|" "$HOOKED" "$@"', "sh", "it's $(id)", "", "a\nb"]
        assert engine(small, "job-run", "--", *words, MUSTER_RECIPE_TEXT=text).stdout == "lab|it's $(id)||a\nb|"

    def test_the_interpreters_leave_no_mark_on_the_commands_signals(self, small):
        small.write("old/1", "#%Module\nsetenv A 1")
        text = by_hand(small, 'modules = ["old/1", "app/1"]').read_text()
        words = ["grep", "-E", "^Sig(Ign|Blk)", "/proc/self/status"]
        expected = subprocess.run(words, capture_output=True, text=True).stdout
        assert engine(small, "job-run", "--", *words, MUSTER_RECIPE_TEXT=text).stdout == expected

    def test_drift_is_reported_and_a_loss_stops_the_job(self, small):
        text = small.run("module load app; module export").out
        small.write("lib/1.lua", "-- rebuilt")
        done = engine(small, "job-run", "--", "echo", "ran", MUSTER_RECIPE_TEXT=text)
        assert done.stdout == "ran\n" and "modulefile of lib/1 has changed" in done.stderr
        os.remove(small.tree / "lib/1.lua")
        done = engine(small, "job-run", "--", "echo", "ran", MUSTER_RECIPE_TEXT=text)
        assert (done.returncode, done.stdout) == (1, "") and "lib/1 is not installed" in done.stderr

    def test_an_unknown_recipe(self, small):
        by_hand(small, "modules = []")
        done = engine(small, "job-needs", "nine")
        assert (done.returncode, done.stdout) == (1, "") and "the recipes are mine" in done.stderr
