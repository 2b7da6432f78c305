"""Runs a checkpoint's checks once."""
