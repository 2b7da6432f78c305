"""Works out a checkpoint from a project's own manifests."""

from pathlib import Path

from arios.loading.ecosystems import ECOSYSTEMS, Commands
from arios.schema.checkpoint import Check, CheckpointConfig


def detect_checkpoint(project: Path, root: Path) -> CheckpointConfig | None:
    """None if there is nothing to check. Lock files and virtual environments are looked for up to `root`."""
    folders = [project, *(parent for parent in project.parents if parent.is_relative_to(root))]
    found = {name: commands for name, detect in ECOSYSTEMS.items() if (commands := detect(project, folders))}
    if not found:
        return None
    stages: Commands = {}
    checks = []
    first = next(iter(found))
    for ecosystem, commands in found.items():
        for purpose, command in commands.items():
            if ecosystem == first and purpose in ("build", "lint", "test"):
                stages[f"{purpose}_command"] = command
            else:
                checks.append(Check(name=f"{purpose}:{ecosystem}", run=command))
    description = f"Detected from the project's files: {', '.join(found)}"
    return CheckpointConfig.model_validate({"description": description, **stages, "checks": checks})
