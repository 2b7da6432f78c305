"""The project's own settings."""

from pathlib import Path

from arios.loading.documents import display_path, find_document, open_document
from arios.loading.node_config import node_settings
from arios.loading.validation import validate_document
from arios.schema.config import Settings


def load_settings(project: Path) -> Settings:
    """arios.toml over the `recovery` object of .planning/config.json."""
    path = settings_file(project)
    ours = validate_document(Settings, open_document(path, display_path(path, project))) if path else Settings()
    theirs = node_settings(project)
    return theirs.overridden_by(ours) if theirs else ours


def settings_file(project: Path) -> Path | None:
    return find_document(project, "arios", (".toml",))
