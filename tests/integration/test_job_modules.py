"""Modules in jobs: sbatch --modules, and the record of what each job started with."""

import json
import os
import shutil
from pathlib import Path

import pytest
from hardware import Sysroot
from harness import until_equal

INIT = Path(__file__).resolve().parents[2] / "build/share/muster/init/bash"


def write_tree(cluster):
    """Returns the environment that finds it."""
    for name, text in {
        "CUDA/10.0.130": 'setenv("CUDA_HOME", "/opt/cuda-10.0")',
        "CUDA/12.4.0": 'setenv("CUDA_HOME", "/opt/cuda-12.4")',
        "CUDA/13.0.0": 'setenv("CUDA_HOME", "/opt/cuda-13.0")',
        "trainer/1": 'depends_on("CUDA/12.4.0")',
        "editor/9": 'setenv("EDITOR", "nine")',
    }.items():
        path = cluster.folder / "tree" / f"{name}.lua"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return {"MODULEPATH": str(cluster.folder / "tree"), "XDG_CACHE_HOME": str(cluster.folder / "cache")}


def recipe(cluster, *modules, more=""):
    (cluster.folder / "set.toml").write_text(f"format = 1\nmodules = {json.dumps(modules)}\n{more}")
    return "--modules=set.toml"


def with_loaded(cluster, env, modules, command):
    return cluster.run("bash", "-c", f'. "{INIT}"; module load {modules}; {command}', env=env)


@pytest.mark.parametrize("export", ["ALL", "NONE"])
def test_a_job_gets_its_recipe_as_it_was_at_submission(cluster, export):
    env = write_tree(cluster)
    flag = recipe(cluster, "CUDA/12.4.0", "trainer/1", more='[variables]\nTOOLKIT = "{CUDA.root}"')
    submit = f"sbatch --parsable --hold -o %j.out --export={export} {flag} --wrap 'srun --export=ALL env'"
    job = with_loaded(cluster, env, "editor", submit)
    recipe(cluster, "CUDA/10.0.130")
    cluster.run("scontrol", "release", job)
    assert cluster.finish(job) == "COMPLETED|0:0", cluster.output(job)
    lines = cluster.output(job).splitlines()
    assert "LOADEDMODULES=CUDA/12.4.0:trainer/1" in lines and "TOOLKIT=/opt/cuda-12.4" in lines
    assert not [line for line in lines if line.startswith(("EDITOR=", "MUSTER_RECIPE_TEXT="))]
    assert cluster.record(job, "modules") == "CUDA/12.4.0:trainer/1"


@pytest.mark.parametrize("rival", ["LMOD_CMD", "MODULESHOME"])
def test_wrap_leaves_module_to_a_system_that_was_set_up_later(cluster, rival):
    submit = f". {INIT}; export {rival}=/theirs; sbatch --parsable -o %j.out --wrap 'module list'"
    job = cluster.run("/bin/bash", "-c", submit, env=write_tree(cluster))
    assert cluster.finish(job) == "FAILED|127:0"


@pytest.mark.parametrize(
    "script, folder, mended",
    [("job.sh", "bin", "{path}:{own}"), ("--wrap='module purge; . ./job.sh'", "lib/muster/bin", "{own}:{system}")],
)
def test_a_job_has_srun_and_module_where_the_submitters_prefix_is_not(cluster, script, folder, mended):
    env = write_tree(cluster)
    (cluster.folder / "job.sh").write_text("#!/bin/bash\nmodule load editor\nsrun printenv EDITOR PATH\n")
    own, prefix = Path(shutil.which("muster")).resolve().parent, cluster.folder / "prefix"
    shutil.copytree(INIT.parents[1], prefix / "share/muster")
    (prefix / folder).parent.mkdir(parents=True, exist_ok=True)
    (prefix / folder).symlink_to(own)
    system = cluster.folder / "system"  # /usr/bin may have Slurm's srun.
    system.mkdir()
    (system / "printenv").symlink_to(shutil.which("printenv"))
    path = f"{prefix}/{folder}:{system}"
    submit = f". {prefix}/share/muster/init/bash; sbatch --parsable --hold -o %j.out {script}"
    job = cluster.run("/bin/bash", "-c", submit, env=env | {"PATH": path})
    assert cluster.batch("printenv PATH", env={"PATH": path}) == path
    assert cluster.batch("printenv PATH", f"--export=ALL,PATH={system}") == str(system)
    assert cluster.batch("printenv PATH") == os.environ["PATH"]

    prefix.rename(cluster.folder / "elsewhere")
    cluster.run("scontrol", "release", job)
    assert cluster.finish(job) == "COMPLETED|0:0", cluster.output(job)
    assert cluster.output(job) == "nine\n" + mended.format(path=path, own=own, system=system)


def test_a_recipe_that_cannot_be_restored_is_refused_or_stops_the_job_before_its_script(cluster):
    env = write_tree(cluster)
    assert "CUDA/9.9" in cluster.refused("sbatch", recipe(cluster, "CUDA/9.9"), "--wrap=true", env=env)
    assert "absent" in cluster.refused("sbatch", "--modules=absent", "--wrap=true", env=env)
    flag = recipe(cluster, "CUDA/12.4.0")
    assert "container" in cluster.refused("sbatch", flag, "--container-image=alpine", "--wrap=true", env=env)
    assert cluster.queue() == []

    job = cluster.submit("touch ran", flag, "--hold", env=env)
    (cluster.folder / "tree/CUDA/12.4.0.lua").unlink()
    cluster.run("scontrol", "release", job)
    assert cluster.finish(job) == "FAILED|1:0"
    assert "CUDA/12.4.0" in cluster.output(job) and not (cluster.folder / "ran").exists()


def test_the_record_keeps_inherited_modules_through_a_restart(cluster):
    env = write_tree(cluster)
    script = "#!/bin/bash\nmodule unload trainer; module load editor; echo $LOADEDMODULES"
    (cluster.folder / "job.sh").write_text(script)
    job = with_loaded(cluster, env, "trainer", "sbatch --parsable -o %j.out job.sh")
    cluster.finish(job)
    assert cluster.output(job) == "editor/9"
    step = with_loaded(cluster, env, "editor", "srun printenv SLURM_JOB_ID")
    bare = with_loaded(cluster, env, "editor", "sbatch --parsable --export=NIL -o /dev/null --wrap=true")
    cluster.finish(bare)
    cluster.restart_daemons("controller")
    assert [cluster.record(each, "modules") for each in (job, step, bare)] == ["CUDA/12.4.0:trainer/1", "editor/9", ""]
    assert json.loads(cluster.run("muster", "report", "--json", job))["modules"] == ["CUDA/12.4.0", "trainer/1"]
    assert "Modules: CUDA/12.4.0 trainer/1" in cluster.run("muster", "report", job)


def test_a_job_goes_only_where_the_driver_and_gpus_suit_its_recipe(new_cluster):
    cluster = new_cluster()
    cluster.configure()
    cluster.start_daemons("controller")
    for host, driver, capability in ("n1", "470.256.02", "7.0"), ("n2", "550.54.15", "9.0"):
        machine = Sysroot(cluster.folder / host)
        machine.nvidia_version = driver
        machine.add_nvidia(1)[0].set(capability=capability)
        cluster.run("daemon", "start", host, env=machine.env)
        until_equal(lambda: cluster.host_state(host), "idle")
    env = write_tree(cluster)

    def host_for(module, *flags):
        return cluster.batch("echo $SLURMD_NODENAME", recipe(cluster, module), *flags, env=env)

    assert host_for("CUDA/12.4.0", "--gpus=1") == "n2"
    assert host_for("CUDA/10.0.130", "--gpus=1") == "n1"
    assert host_for("CUDA/13.0.0", "--nodelist=n1") == "n1"  # With no GPU, no driver is in its way.
    refusal = cluster.refused("sbatch", recipe(cluster, "CUDA/13.0.0"), "--gpus=1", "--wrap=true", env=env)
    assert "driver of 580 or later" in refusal and "driver 550.54.15 on n2" in refusal
