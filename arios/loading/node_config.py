"""`.planning/config.json`. It is another tool's file, so keys that are not ours are left alone."""

import os
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from arios.loading.documents import Document, display_path, find_document, open_document
from arios.loading.validation import known_keys, validate_document
from arios.schema.checkpoint import CheckpointConfig
from arios.schema.config import RecoverySettings, Settings
from arios.schema.plan import Phase


def node_config_file(project: Path) -> Path | None:
    path = find_document(project / ".planning", "config", (".json",))
    return path if path and os.path.isfile(path) and path.stat().st_size else None


def node_checkpoint(project: Path) -> CheckpointConfig | None:
    """None unless the file gives something to check."""
    document, keys = _section(project, "checkpoint", CheckpointConfig)
    if not keys.keys() & {"start_command", "startCommand"}:
        keys = {key: value for key, value in keys.items() if not key.startswith(("start_ready", "startReady"))}
    if not keys:
        return None
    (config,) = validate_document(Phase, replace(document, data={"checkpoint": keys})).checkpoint
    return config if isinstance(config, CheckpointConfig) and not config.is_empty else None


def node_settings(project: Path) -> Settings | None:
    document, keys = _section(project, "recovery", RecoverySettings)
    return validate_document(Settings, replace(document, data={"recovery": keys})) if keys else None


def _section(project: Path, name: str, model: type[BaseModel]) -> tuple[Document, dict[str, object]]:
    path = node_config_file(project)
    document = open_document(path, display_path(path, project)) if path else Document("", {})
    section = document.data.get(name) if isinstance(document.data, dict) else None
    if not isinstance(section, dict):
        return document, {}
    ours = known_keys(model)
    return document, {key: value for key, value in section.items() if key in ours and _is_set(value)}


def _is_set(value: object) -> bool:
    return bool(value.strip()) if isinstance(value, str) else value is not None
