"""`module solve`, `load --solve`, `doctor` and `why`."""

import json
import re

import pytest

TF15 = "nlpl-tensorflow/1.15.0/3.7"
TF13 = "TensorFlow/1.13.1-fosscuda-2018b-Python-3.6.6"
CUDA9 = "CUDA/9.2.88-GCC-7.3.0-2.30"
CUDA100 = "CUDA/10.0.130"
CUDA101 = "CUDA/10.1.105-GCC-8.2.0-2.31.1"
CUDNN74 = "cuDNN/7.4.2.24-CUDA-10.0.130"
NCCL = "NCCL/2.4.8-gcccuda-2019a"
MPI311 = "OpenMPI/3.1.1-gcccuda-2018b"
MPI313 = "OpenMPI/3.1.3-GCC-8.2.0-2.31.1"


@pytest.fixture
def saga(site):
    site.use("saga")
    return site


def solve(site, words, before=":"):
    outcome = site.run(f"{before}\nmodule solve --json {words}")
    reply = json.loads(outcome.out)
    assert outcome.status == (1 if "reasons" in reply else 0), outcome.err
    return reply


def loaded_after(site, script, shell="bash"):
    outcome = site.run(f"{script}\nprintenv LOADEDMODULES", shell)
    assert outcome.status == 0, outcome.err
    return outcome.out.strip().split(":")


def named_in(reason):
    return set(re.findall(r"[\w-]+/[\w./-]*\w", " ".join(reason["chains"])))


def write_all(site, files):
    for name, text in files.items():
        site.write(f"{name}.lua", text)


def add_rules(site, text):
    path = site.folder / "rules.toml"
    path.write_bytes(text if isinstance(text, bytes) else f"format = 1\n{text}".encode())
    site.environment["MUSTER_MODULE_RULES"] = str(path)
    return path


class TestSaga:
    """One site's tree, on which every answer is known from enumerating it."""

    @pytest.mark.parametrize(
        ("words", "count", "members"),
        [
            (TF15, 15, {CUDA100, CUDNN74, TF15}),
            (f"{TF15} OpenMPI", 20, {CUDA100, CUDNN74, TF15, MPI313}),
            *(
                (f"{TF13} {more}", 23, {CUDA9, "cuDNN/7.1.4.18-fosscuda-2018b", MPI311, "Python/3.6.6-fosscuda-2018b"})
                for more in ("", "OpenMPI", "--for horovod")
            ),
        ],
    )
    def test_consistent_sets(self, saga, words, count, members):
        modules = solve(saga, words, before="module load StdEnv")["modules"]
        assert len(modules) == count and members <= set(modules)
        for script in (f'eval "$(module solve {words})"', f"module load --solve {words}"):
            assert sorted(loaded_after(saga, f"{script} && module doctor || exit")) == sorted(modules)

    def test_the_load_line_names_only_what_nothing_else_loads(self, saga):
        assert saga.run(f"module solve {TF15}").out == f"module load {CUDA100} {CUDNN74} {TF15}\n"

    def test_nvcc_and_gcc_8_get_a_warning(self, saga):
        assert solve(saga, TF15)["warnings"] == []
        [warning] = solve(saga, f"{TF15} OpenMPI")["warnings"]
        assert f"{CUDA100} works only with GCC 7 or older, not GCC/8.2.0" in warning and "nvcc" in warning

    def test_an_own_build_gets_notes(self, saga):
        notes = "\n".join(solve(saga, f"{TF13} --for horovod")["notes"])
        assert "upstream tested CUDA 10.0" in notes and "Horovod older than 0.20" in notes
        assert solve(saga, f"{TF13} --for horovod/0.19")["consistent"]
        assert not solve(saga, f"{TF13} --for horovod/0.20")["consistent"]

    @pytest.mark.parametrize(("more", "count"), [("", 19), ("OpenMPI", 22)])
    def test_nccl_goes_only_with_the_swap(self, saga, more, count):
        reply = solve(saga, f"{TF15} NCCL {more}")
        [reason] = reply["reasons"]
        assert named_in(reason) == {TF15, CUDA100, NCCL, "gcccuda/2019a", CUDA101}
        [swap] = reply["swaps"]
        assert (swap["under"], swap["replace"], swap["with"]) == ("gcccuda/2019a", CUDA101, CUDA100)
        assert len(swap["modules"]) == count and (MPI313 in swap["modules"]) == bool(more)
        assert "untried on a GPU" in swap["notes"][0]

    def test_horovod_has_no_mpi(self, saga):
        reply = solve(saga, f"{TF15} --for horovod")
        [reason] = reply["reasons"]
        assert named_in(reason) == {TF15, CUDA100, MPI313, MPI311, "gcccuda/2018b", CUDA9}
        assert reply["swaps"] == []

    def test_the_full_request_has_independent_reasons_and_needs_two_installs(self, saga):
        words = f"{TF15} NCCL OpenMPI --for horovod"
        reply = solve(saga, words)
        clashes = [reason["requests"] for reason in reply["reasons"]]
        assert clashes == [[TF15, "NCCL"], [TF15, "horovod"], ["NCCL", "horovod"]]
        assert reply["swaps"] == []
        nccl, mpi = reply["install"]
        assert nccl == f"NCCL built for {CUDA100}"
        assert mpi.startswith("OpenMPI built for") and "GCCcore/8.2.0" in mpi and "3.1.2 or 4.0.0" in mpi

        new = {"NCCL/2.4.8-CUDA-10.0.130": f'load("{CUDA100}")', "OpenMPI/4.0.0": 'load("GCC/8.2.0-2.31.1")'}
        write_all(saga, new)
        saga.use("saga", saga.tree)
        assert set(new) <= set(solve(saga, words)["modules"])

    @pytest.mark.parametrize(
        ("other", "chain"),
        [
            ("NCCL", {"GCC/7.3.0-2.30", "gcccuda/2019a", "GCC/8.2.0-2.31.1"}),
            ("CUDA/10.0", {CUDA9, CUDA100}),
            ("cuDNN/7.4", {CUDA9, CUDA100}),
            ("OpenMPI/3.1.3", {MPI311, MPI313}),
        ],
    )
    def test_an_own_build_is_bound_to_its_toolchain(self, saga, other, chain):
        reply = solve(saga, f"{TF13} {other}")
        assert any({TF13, "fosscuda/2018b"} | chain <= named_in(reason) for reason in reply["reasons"])
        assert reply["swaps"] == []

    def test_a_refusal_reads_well_and_changes_nothing(self, saga):
        outcome = saga.run(f"module load StdEnv; module load --solve {TF15} NCCL; echo $? $LOADEDMODULES")
        assert outcome.out == "1 StdEnv\n"
        assert f"   - NCCL can only be {NCCL}, which loads gcccuda/2019a, which loads {CUDA101}\n" in outcome.err
        for way in ("relax: leave out NCCL", "install: NCCL built for", f"load --solve --swap CUDA {TF15} NCCL\n"):
            assert way in outcome.err

    def test_a_swap_is_recorded_as_waived_until_a_purge(self, saga):
        swap = f"module load --solve --swap CUDA {TF15} NCCL"
        modules = loaded_after(saga, swap)
        assert len(modules) == 19 and CUDA100 in modules and "gcccuda/2019a" in modules
        assert sorted(loaded_after(saga, f'eval "$(module solve --swap CUDA {TF15} NCCL)"')) == sorted(modules)
        assert len(loaded_after(saga, f"{swap}; module load --solve OpenMPI")) == 22
        assert f"waived: gcccuda/2019a loads {CUDA101}" in saga.says(f"{swap} 2>/dev/null; module doctor")
        assert saga.says(f"{swap} 2>/dev/null; module load {MPI313}") == ""
        assert solve(saga, f"{TF15} NCCL", before=f"{swap}; module purge")["reasons"]

    def test_a_swap_outlasts_an_update(self, saga):
        swap = f"module load --solve --swap CUDA {TF15} NCCL"
        assert sorted(loaded_after(saga, f"{swap}; module update")) == sorted(loaded_after(saga, swap))

    def test_a_swap_that_does_nothing_is_named(self, saga):
        assert "--swap CUDA is not needed" in saga.says(f"module solve --swap CUDA {TF15}")
        outcome = saga.run(f"module load --solve --swap CUDA {TF15} NCCL --for horovod")
        assert outcome.status == 1 and "--swap CUDA does not give an answer" in outcome.err

    @pytest.mark.parametrize(
        ("script", "complaint"),
        [
            (f"module load {CUDNN74} NCCL", f"{CUDNN74} loads {CUDA100}, but {CUDA101} is there instead"),
            (f"module load NCCL; module unload CUDA; module load {CUDA100}", f"gcccuda/2019a loads {CUDA101}, but"),
            (f"module load NCCL; module swap CUDA {CUDA100}", f"gcccuda/2019a loads {CUDA101}, but"),
            (f"ml {TF15}", f"{TF15} needs CUDA 10.0, but that is not loaded"),
        ],
    )
    def test_a_plain_load_of_a_broken_set_warns_and_doctor_fails(self, saga, script, complaint):
        assert complaint in saga.says(script)
        outcome = saga.run(f"{{ {script}; }} 2>/dev/null; module doctor")
        assert outcome.status == 1 and f"problem: {complaint}" in outcome.err

    def test_a_sound_load_says_nothing(self, saga):
        assert saga.says(f"module load StdEnv {TF13}") == ""

    def test_doctor_checks_a_target(self, saga):
        outcome = saga.run(f"module load {MPI313}; module doctor --for horovod --json")
        assert outcome.status == 1
        assert json.loads(outcome.out)["problems"][0].startswith(f"horovod cannot be used with {MPI313}")

    def test_why_gives_the_chain_and_all_that_need_it(self, saga):
        said = saga.says("module load NCCL; module why GCC")
        assert said.startswith(f"GCC/8.2.0-2.31.1 was loaded by gcccuda/2019a, which was loaded by {NCCL}, which was")
        assert f"  {CUDA101} loads GCC/8.2.0-2.31.1 (" in said
        said = saga.says(f"module load --solve {TF15}; module why cuDNN")
        assert "chosen by `module load --solve`" in said and f"{TF15} needs cuDNN 7.4 (https://" in said
        assert saga.run("module why NCCL").status == 1

    def test_loaded_modules_stay_where_they_can(self, saga):
        assert CUDA9 in loaded_after(saga, f"module load {MPI311}; module load --solve CUDA")
        script = f"module load StdEnv {MPI311}; module load --solve NCCL"
        assert f"unloading {MPI311}" in saga.says(script)
        assert sorted(loaded_after(saga, script)) == sorted(loaded_after(saga, "module load StdEnv NCCL"))

    @pytest.mark.parametrize("shell", ["zsh", "tcsh", "fish"])
    def test_other_shells(self, saga, shell):
        assert len(loaded_after(saga, "module load --solve TensorFlow@1.15:", shell)) == 15


class TestRequests:
    @pytest.mark.parametrize(
        ("words", "expected"),
        [
            ("CUDA", CUDA101),
            ("CUDA/10.0", CUDA100),
            ("CUDA@:10.0", CUDA100),
            ("CUDA@8,9", CUDA9),
            ("'CUDA>=9,<10.1'", CUDA100),
            ("'OpenMPI!=3.1.3'", MPI311),
            ("cuDNN/7.1 CUDA", CUDA9),
            ("nlpl-tensorflow", TF15),
            ("TensorFlow", TF13),
            ("TensorFlow/1.15", TF15),
            ("cuda", CUDA101),
        ],
    )
    def test_names_versions_and_ranges(self, saga, words, expected):
        assert expected in solve(saga, words)["modules"]

    def test_a_missing_version_gets_the_newest_other(self, saga):
        reply = solve(saga, "CUDA@12:")
        assert reply["ask_for"] == [f"{CUDA101} in place of CUDA@12:"] and reply["install"] == ["CUDA@12:"]

    @pytest.mark.parametrize(
        ("words", "message"),
        [
            ("NCLL", "did you mean NCCL?"),
            ("NCCL Horovod", "`--for horovod` adds what it needs"),
            ("", "there is nothing to solve for"),
            ("CUDA@11:10", "ends before it begins"),
            ("CUDA --for horovd", "--for takes horovod"),
            ("CUDA --for horovod/new", "has no single version"),
        ],
    )
    def test_mistakes(self, saga, words, message):
        outcome = saga.run(f"module solve {words}")
        assert (outcome.status, outcome.out) == (1, "") and message in outcome.err


class TestEdges:
    def test_prereqs_are_loaded_first_and_the_smaller_alternative_wins(self, site):
        write_all(site, {"app/1": 'prereq_any("heavy", "light")', "heavy/1": 'load("x")', "light/1": "", "x/1": ""})
        assert loaded_after(site, 'eval "$(module solve app)"') == ["light/1", "app/1"]

    def test_conflicts_and_families(self, site):
        site.use("features/relations")
        assert solve(site, "picky base")["modules"] == ["picky/1.0", "base/2.0"]
        assert "rival/1.0, which conflicts with base/1.0" in "".join(solve(site, "rival top")["reasons"][0]["chains"])
        assert "only one module of the family blas can be loaded" in solve(site, "mkl openblas")["reasons"][0]["chains"]
        assert "rival/1.0 conflicts with base/2.0" in site.says("module load rival base")

    def test_a_load_warns_of_a_dependencys_conflict_with_a_later_module(self, site):
        write_all(site, {"app/1": 'depends_on("lib")', "lib/1": 'conflict("other")', "other/1": ""})
        assert "lib/1 conflicts with other/1" in site.says("module load app other")

    def test_an_edge_that_a_modulefile_drops_in_this_company_is_no_problem(self, site):
        write_all(site, dict.fromkeys(["python/3.8", "python/3.11", "mkl/1", "blas/1"], ""))
        site.write("app/1", "#%Module\nif {![is-loaded python]} {module load python/3.8}\n")
        site.write("fast/1.lua", 'if not isloaded("mkl") then depends_on("blas") conflict("app") end')
        script = "module load python/3.11 mkl fast app"
        assert site.says(script) == "" and site.says(f"{script}; module doctor").startswith("No problem")
        assert "app/1 loads python/3.8, but" in site.run(f"{script}; module unload python; module doctor").err

    def test_solving_warns_if_a_modulefile_then_does_otherwise(self, site):
        write_all(site, {"a/1": "", "extra/1": 'conflict("z")', "z/1": ""})
        site.write("moody/1.lua", 'if isloaded("a") then load("extra") end')
        assert "extra/1 conflicts with z/1" in site.says("module load --solve a moody z")

    def test_counted_dependencies_go_with_their_last_holder_after_a_swap(self, site):
        write_all(site, {"a/1": 'depends_on("x/1", "y")', "b/1": 'depends_on("y")', "x/1": "", "x/2": "", "y/1": ""})
        swap = "module load --solve --swap x a b x/2"
        assert "warning" not in site.says(f"{swap}; module export mine; module purge; module restore mine")
        assert loaded_after(site, f"{swap}; module unload a") == ["x/2", "y/1", "b/1"]
        assert loaded_after(site, f"{swap}; module unload a b") == ["x/2"]

    def test_a_load_by_bare_name_may_take_another_version_than_the_default(self, site):
        write_all(site, {"app/1": 'load("lib")', "lib/1": "", "lib/2": "", "old/1": 'prereq("lib/1")'})
        assert solve(site, "app")["modules"] == ["lib/2", "app/1"]
        assert loaded_after(site, 'eval "$(module solve old app)"') == ["lib/1", "old/1", "app/1"]

    def test_two_faults_of_one_pair_are_two_reasons(self, site):
        write_all(site, {"a/1": 'load("x/1", "y/1")', "b/1": 'load("x/2", "y/2")'})
        write_all(site, dict.fromkeys(["x/1", "x/2", "y/1", "y/2"], ""))
        named = [named_in(reason) - {"a/1", "b/1"} for reason in solve(site, "a b")["reasons"]]
        assert named == [{"x/1", "x/2"}, {"y/1", "y/2"}]

    @pytest.mark.parametrize("words", ["mpich openmpi", "openmpi/3 openmpi/4"])
    def test_no_install_is_offered_that_the_set_has_no_room_for(self, site, words):
        write_all(site, dict.fromkeys(["mpich/3", "openmpi/3", "openmpi/4"], 'family("mpi")'))
        reply = solve(site, words)
        assert (len(reply["reasons"]), reply["install"]) == (1, [])

    def test_of_many_clashes_each_gets_one_reason(self, site):
        for n in "1234":
            write_all(site, {f"app{n}/1": f'load("x/{n}", "y/{n}")', f"x/{n}": "", f"y/{n}": ""})
        assert len(solve(site, "app1 app2 app3")["reasons"]) == 3 * 2
        assert len({tuple(reason["requests"]) for reason in solve(site, "app1 app2 app3 app4")["reasons"]}) == 6
        assert len(solve(site, "app1 app2 app3 app4")["reasons"]) == 6

    def test_a_hierarchy_is_entered_by_the_modules_that_open_it(self, site):
        site.use("features/hierarchy/Core")
        assert loaded_after(site, 'eval "$(module solve hdf5)"') == ["gcc/13", "openmpi/4.1", "hdf5/1.14"]
        assert solve(site, "hdf5 fftw/3.3.8")["modules"] == ["gcc/12", "openmpi/4.1", "hdf5/1.14", "fftw/3.3.8"]
        assert solve(site, "hdf5", before="module load gcc/12")["modules"][0] == "gcc/12"
        assert "is visible only with gcc/1" in "".join(solve(site, "intel openmpi")["reasons"][0]["chains"])
        outcome = site.run("module load gcc/12 fftw; module load --solve gcc/13; echo $LOADEDMODULES $FFTW_BUILD")
        assert outcome.out == "gcc/13:fftw/3.3.10 gcc-13\n"

    @pytest.mark.parametrize(("edit", "build"), [("prepend_path", "gcc"), ("append_path", "core")])
    def test_of_one_version_in_two_folders_only_the_one_in_front_counts(self, site, edit, build):
        site.write("top/gcc/1.lua", f'{edit}("MODULEPATH", "{site.tree}/gcc")')
        write_all(site, {"top/fftw/3": 'prereq("core")', "gcc/fftw/3": 'prereq("for-gcc")'})
        write_all(site, {"top/core/1": 'load("x")' if build == "core" else "", "top/x/1": ""})
        write_all(site, {"top/for-gcc/1": 'load("x")' if build == "gcc" else ""})
        site.use(site.tree / "top")
        expected = {"gcc/1", "fftw/3", "x/1", "core/1" if build == "core" else "for-gcc/1"}
        for words in ("gcc fftw", "fftw gcc"):
            assert set(solve(site, words)["modules"]) == expected
            assert set(loaded_after(site, f'eval "$(module solve {words})" && module doctor || exit')) == expected

    def test_opening_a_folder_moves_no_module_that_is_to_stay(self, site):
        site.write("top/gcc/1.lua", f'prepend_path("MODULEPATH", "{site.tree}/gcc")')
        write_all(site, {"top/lib/1": "", "gcc/lib/2": "", "gcc/app/1": 'prereq("lib/1")'})
        site.use(site.tree / "top")
        for script in ('eval "$(module solve app)"', "module load --solve app"):
            assert loaded_after(site, f"module load lib; {script}") == ["lib/1", "gcc/1", "app/1"]

    def test_a_module_may_open_a_folder_and_load_from_it(self, site):
        write_all(site, {"top/site/1": f'prepend_path("MODULEPATH", "{site.tree}/more") load("x")', "more/x/1": ""})
        site.use(site.tree / "top")
        for name in ("site", "x"):
            assert sorted(loaded_after(site, f'eval "$(module solve {name})"')) == ["site/1", "x/1"]

    def test_broken_and_incomplete_modules_are_passed_over(self, site):
        write_all(site, {"app/1": "", "app/2": 'load("gone/1")', "app/3": "\nnot lua"})
        assert solve(site, "app")["modules"] == ["app/1"]
        assert "app/3.lua:2" in solve(site, "app/3")["reasons"][0]["chains"][0]
        assert solve(site, "app/2")["install"] == ["gone/1"]

    def test_hidden_and_forbidden_modules_are_not_chosen(self, site):
        write_all(site, {"app/1": "", "app/2": "", "app/3": ""})
        site.write(".modulerc.lua", 'hide_version("app/2") forbid{name="app/3", message="withdrawn"}')
        assert solve(site, "app@1:")["modules"] == solve(site, "app")["modules"] == ["app/1"]
        assert solve(site, "app/2")["modules"] == ["app/2"]
        assert "is forbidden here (withdrawn)" in solve(site, "app/3")["reasons"][0]["chains"][0]

    def test_a_module_that_refuses_is_a_last_resort(self, site):
        write_all(site, {"app/1": "", "app/2": 'LmodError("retired")', "app/3": "LmodBreak()"})
        assert solve(site, "app")["modules"] == ["app/1"]
        assert solve(site, "app/2")["warnings"] == ["app/2 may refuse to load (retired)"]

    def test_a_loaded_module_stays_although_it_cannot_be_read_by_itself(self, site):
        write_all(site, {"a/1": "", "b/1": "", "picky/1": 'assert(isloaded("a"))'})
        assert loaded_after(site, "module load a picky; module load --solve b") == ["a/1", "picky/1", "b/1"]

    def test_a_modulefile_may_use_its_dependencys_variables(self, site):
        write_all(site, {"app/1": 'load("lib") setenv("A", os.getenv("LIB") .. "/a")', "lib/1": 'setenv("LIB", "/l")'})
        assert solve(site, "app")["modules"] == ["lib/1", "app/1"]

    def test_solving_has_no_side_effects(self, site):
        site.write("a/1.lua", 'os.execute("touch made") io.open("made", "w") load("b")')
        site.write("b/1", "#%Module\ncatch {exec touch made}\n")
        assert site.run("module solve a && echo $LOADEDMODULES").out == "module load a/1\n\n"
        assert not (site.home / "made").exists()


class TestRules:
    def test_the_shipped_rules_hold_for_newer_releases(self, site):
        names = "CUDA/11.8.0 CUDA/12.2.0 CUDA/12.6.0 cuDNN/8.9.2 cuDNN/9.3.0 Python/3.11.3 Python/3.12.3"
        write_all(site, dict.fromkeys([*names.split(), "py-tensorflow/2.15.1", "pytorch/2.1.2"], ""))
        modules = solve(site, "py-tensorflow Python")["modules"]
        assert modules == ["CUDA/12.2.0", "cuDNN/8.9.2", "py-tensorflow/2.15.1", "Python/3.11.3"]
        assert solve(site, "pytorch CUDA")["modules"] == ["pytorch/2.1.2", "CUDA/11.8.0"]

    def test_a_site_adds_names_pairs_targets_and_exemptions(self, site):
        write_all(site, dict.fromkeys(["tf/2.4.1", "tf/2.4.1-cpu", "toolkit/11.0.2", "cuDNN/8.0", "x/1", "x/2"], ""))
        add_rules(
            site,
            """exempt = ["tf/*-cpu"]
            names = { TensorFlow = "tf", CUDA = "toolkit" }
            targets.mine.needs = ["x"]
            [[rules]]
            when = "mine"
            never = "x@2"
            """,
        )
        assert solve(site, "tf/2.4.1")["modules"] == ["toolkit/11.0.2", "cuDNN/8.0", "tf/2.4.1"]
        assert solve(site, "tf/2.4.1-cpu")["modules"] == ["tf/2.4.1-cpu"]
        assert solve(site, "--for mine")["modules"] == ["x/1"]

    @pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
    def test_a_file_saved_on_windows(self, site, encoding):
        write_all(site, {"a/1": "", "b/1": ""})
        add_rules(site, 'format = 1\r\n[[rules]]\r\nwhen = "a"\r\nneeds = "b"'.encode(encoding))
        assert solve(site, "a")["modules"] == ["b/1", "a/1"]

    @pytest.mark.parametrize(
        ("text", "line", "remedy"),
        [
            ("[[rules]\n", 2, "the file is TOML"),
            ('[[rules]]\nwhen = "a"\nneds = "b"', 4, "did you mean needs?"),
            ('[[rules]]\nneeds = "b"', 2, "add when"),
            ('[[rules]]\nwhen = "a"', 2, "add needs"),
            ('[[rules]]\nwhen = "a/1.2"\nneeds = "b"', 3, 'write "a@1.2"'),
            ('[[rules]]\nwhen = "a@"\nneeds = "b"', 3, "write a range as in"),
            ('[[rules]]\nwhen = "a"\ndriver = 450.8', 4, '"450.80.02"'),
            ('[[rules]]\nwhen = "a"\nneeds = "b"\nseverity = "bad"', 5, '"warning"'),
            ('names = "a"', 2, "under [names]"),
            (b"format = 2", 1, "upgrade Muster"),
            (b"", 1, "add format = 1"),
        ],
    )
    def test_a_bad_file_is_reported_and_does_not_stop_a_plain_load(self, site, text, line, remedy):
        site.write("a/1.lua")
        path = add_rules(site, text)
        outcome = site.run("module solve a")
        assert outcome.status == 1 and f"{path}: line {line}: " in outcome.err and remedy in outcome.err
        outcome = site.run("module load a && echo $LOADEDMODULES")
        assert outcome.out == "a/1\n" and f"{path}: line {line}: " in outcome.err
