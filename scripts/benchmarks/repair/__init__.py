"""The repair benchmark: seeded faults in published packages, repaired by the real `arios recover`."""
