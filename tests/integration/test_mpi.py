"""Debian's Open MPI, on one machine and across several."""

import shutil
import subprocess
from pathlib import Path

import pytest
from harness import new_folder

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/mpi"
POLITE = {"OMPI_MCA_mpi_yield_when_idle": "1"}  # There are more ranks than cores.
# Two hosts on one machine would give their shared memory the same names.
ONE_MACHINE = POLITE | {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}
MISHAP = """#include <mpi.h>
#include <signal.h>
#include <unistd.h>
int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 2 && *argv[1] == 'd') _exit(0);
  if (rank == 2) *argv[1] == 'a' ? MPI_Abort(MPI_COMM_WORLD, 7) : raise(SIGKILL);
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}"""
SHAPE = "--nodes=2", "--ntasks-per-node=2"


@pytest.fixture(scope="module")
def programs():
    folder = new_folder()
    (folder / "mishap.c").write_text(MISHAP)
    for source in EXAMPLE / "pi.c", folder / "mishap.c":
        subprocess.run(["mpicc", "-O2", "-o", folder / source.stem, source], check=True)
    return folder


def answers(*hosts):
    return [f"rank {rank} of {len(hosts)} on {host}: pi is 3.1415926536" for rank, host in enumerate(hosts)]


@pytest.mark.root
@pytest.mark.parametrize("launcher", ["srun", "mpirun --bind-to none"])
def test_the_example_runs_across_machines(lab, launcher):
    lab.init('confine = false\n[[hosts]]\nnames = "n[1-2]"\ncpus = 2')
    for name in "n1", "n2":
        lab.join(name)
    alice = lab.join("login", "--role=login").as_user("alice")
    shutil.copy(EXAMPLE / "pi.c", lab.folder)
    (lab.folder / "pi.sbatch").write_text((EXAMPLE / "pi.sbatch").read_text().replace("srun", launcher))
    job = alice.run("sbatch", "--parsable", "--output=%j.out", "pi.sbatch", env=POLITE)
    assert alice.finish(job) == "COMPLETED|0:0", alice.output(job)
    assert sorted(alice.output(job).splitlines()) == answers("n1", "n1", "n2", "n2")


@pytest.mark.parametrize("on_demand", [False, True])
def test_ranks_find_each_other_in_any_layout(cluster, programs, on_demand):
    lazy = {"OMPI_MCA_pmix_base_async_modex": "1", "OMPI_MCA_pmix_base_collect_data": "0"} if on_demand else {}
    layout = "-N2", "-n5", "--ntasks-per-node=3", "--distribution=cyclic"
    output = cluster.run("srun", *layout, programs / "pi", env=ONE_MACHINE | lazy)
    assert sorted(output.splitlines()) == answers("n1", "n2", "n1", "n2", "n1")


def test_one_task_gets_a_server_only_if_it_asks_and_a_nested_step_inherits_none(cluster, programs):
    assert cluster.run("srun", "--mpi=pmix", programs / "pi", env=POLITE).splitlines() == answers("n1")
    show = "sh", "-c", "echo ${PMIX_RANK-none}"
    assert cluster.run("srun", *show) == "none"
    assert sorted(cluster.run("srun", "-n2", *show).split()) == ["0", "1"]
    assert cluster.run("srun", "-n2", "--mpi=none", *show).split() == ["none", "none"]
    assert cluster.run("srun", "--mpi=pmix", "srun", "--overlap", *show) == "none"


@pytest.mark.parametrize("mishap, cause", [
    ("abort", "MPI_Abort with code 7"), ("kill", "Killed"), ("desert", "it exited without MPI_Finalize"),
])
def test_a_failed_rank_ends_the_step_and_is_named_last(cluster, programs, mishap, cause):
    message = cluster.attempt("srun", *SHAPE, programs / "mishap", mishap, env=ONE_MACHINE)
    assert message.returncode != 0
    assert message.stderr.splitlines()[-1] == f"srun: error: the first to fail was rank 2 on n2: {cause}"


def test_a_rank_that_fails_before_it_joins_ends_the_step(cluster, programs):
    script = f'[ "$SLURM_PROCID" != 3 ] || exit 5; exec {programs}/pi'
    message = cluster.refused("srun", *SHAPE, "sh", "-c", script, env=ONE_MACHINE)
    assert message.splitlines()[-1].endswith("rank 3 on n2: Exited with exit code 5")


def test_ranks_that_have_finalized_may_exit_long_before_the_others(cluster, programs):
    script = f'{programs}/pi; [ "$SLURM_PROCID" != 0 ] || sleep 3'
    assert len(cluster.run("srun", *SHAPE, "sh", "-c", script, env=ONE_MACHINE).splitlines()) == 4


def test_a_job_submitted_by_a_task_has_a_server_of_its_own(cluster, programs):
    inner = "sbatch", "--wait", "--output=out", "-n2", f"--wrap=srun {programs}/pi"
    cluster.run("srun", "--mpi=pmix", *inner, env=ONE_MACHINE)
    assert sorted(cluster.read("out").splitlines()) == answers("n1", "n1")


def test_a_server_that_cannot_start_fails_only_a_step_that_asked_for_it(cluster):
    broken = {"PMIX_MCA_psec": "absent"}
    assert cluster.run("srun", "-n2", "echo", "ran", env=broken).split() == ["ran", "ran"]
    assert "there is no PMIx server: libpmix cannot start" in cluster.refused("srun", "--mpi=pmix", "true", env=broken)
