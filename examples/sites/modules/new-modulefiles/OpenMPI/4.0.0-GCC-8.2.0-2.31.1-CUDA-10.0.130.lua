whatis("Description: Open MPI, built with CUDA support")
local root = "/cluster/software/OpenMPI/4.0.0-GCC-8.2.0-2.31.1-CUDA-10.0.130"
depends_on("GCC/8.2.0-2.31.1", "CUDA/10.0.130", "zlib/1.2.11-GCCcore-8.2.0", "hwloc/1.11.11-GCCcore-8.2.0")
prepend_path("CPATH", pathJoin(root, "include"))
prepend_path("LD_LIBRARY_PATH", pathJoin(root, "lib"))
prepend_path("PATH", pathJoin(root, "bin"))
setenv("EBROOTOPENMPI", root)
