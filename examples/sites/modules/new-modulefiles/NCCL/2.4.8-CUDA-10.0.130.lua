whatis("Description: NVIDIA collective communication library")
local root = "/cluster/software/NCCL/2.4.8-CUDA-10.0.130"
depends_on("CUDA/10.0.130")
prepend_path("CPATH", pathJoin(root, "include"))
prepend_path("LD_LIBRARY_PATH", pathJoin(root, "lib"))
setenv("EBROOTNCCL", root)
