whatis("The site's conda")
prepend_path("PATH", "/cluster/conda/bin")
