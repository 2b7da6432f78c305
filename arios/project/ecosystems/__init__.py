"""One file for each language, which defines `ECOSYSTEM` and is found by being here, with its helpers beside it."""
