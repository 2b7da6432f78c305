"""Finds the checks of a project that has no checkpoint. `detection.py` names each language's file here."""
