"""Run plans and coding agents unattended: verify, repair, roll back and report."""

__version__ = "0.1.0"
