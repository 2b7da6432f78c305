"""Frozen models and errors shared by every layer."""
