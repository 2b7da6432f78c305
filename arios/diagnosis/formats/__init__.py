"""One file per kind of output. Each is a `Format` listed in `registry.py`."""
