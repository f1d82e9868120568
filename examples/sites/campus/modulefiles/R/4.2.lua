whatis("R, for statistics")
prepend_path("PATH", "/cluster/software/R/4.2/bin")
