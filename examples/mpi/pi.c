// Integrates 4 / (1 + x²) from 0 to 1. Each rank takes every nth strip.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { STRIPS = 10000000 };

int main(int argc, char **argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  double part = 0, pi = 0;
  for (int strip = rank; strip < STRIPS; strip += ranks) {
    const double x = (strip + 0.5) / STRIPS;
    part += 4 / (1 + x * x) / STRIPS;
  }
  MPI_Allreduce(&part, &pi, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  printf("rank %d of %d on %s: pi is %.10f\n", rank, ranks, getenv("SLURMD_NODENAME"), pi);
  return MPI_Finalize();
}
