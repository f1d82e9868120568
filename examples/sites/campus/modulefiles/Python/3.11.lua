whatis("Python, with NumPy and scikit-learn")
prepend_path("PATH", "/cluster/software/Python/3.11/bin")
