"""Every rendering of a run."""
