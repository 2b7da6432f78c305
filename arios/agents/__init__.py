"""Calls coding agents as subprocesses."""
