"""Wires the parts into a run, for the CLI and the library alike."""
