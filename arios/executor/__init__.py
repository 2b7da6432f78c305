"""Runs a plan's steps literally."""
