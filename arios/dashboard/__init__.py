"""A read-only live view of the runs."""
