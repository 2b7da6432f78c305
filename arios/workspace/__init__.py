"""Snapshots, patches and rollback of the work tree."""
