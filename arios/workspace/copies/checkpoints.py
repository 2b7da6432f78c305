"""Makes a checkpoint fit to run in a copy, and finds what in it would still reach outside."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import translate
from typing import Any

from arios.process.workdir import Workdir
from arios.project.commands import Invocation, invocations
from arios.project.copying import installs_outside
from arios.project.ecosystem import any_ecosystem
from arios.project.paths import is_lock_file
from arios.project.scripts import reached, scripts_of
from arios.project.tree import DiskTree
from arios.schema.base import Model
from arios.schema.checkpoint import CheckpointConfig
from arios.workspace.copies import virtualenv
from arios.workspace.copies.environment import CopyEnvironment


@dataclass(frozen=True)
class CheckpointFit:
    workdir: Workdir
    """The copy's."""
    environment: CopyEnvironment

    def relocated(self, config: CheckpointConfig) -> CheckpointConfig:
        """The checkpoint with the copy's paths. Its checks keep the names that they have in the original."""
        calls = (call for command, _ in config.commands() for call in invocations(command))
        self.environment.stand_in_for_named(word for call in calls for word in call.all_words)
        relocate = self.environment.relocation.text
        checks = [
            moved.model_copy(update={"name": name}) if (moved := _with_texts(check, relocate)) != check else check
            for name, check in config.named_checks.items()
        ]
        moved = _with_texts(config, relocate)
        variables = self.environment.variables_in(config.cwd) if config.cwd else {}
        setup = self._reached(config.setup_command or "", config.cwd)
        variables = variables | virtualenv.variables_for_new(setup, self.workdir.root)
        update = {"name": config.name, "checks": checks, "env": variables | moved.env}
        return config if moved == config and not variables else moved.model_copy(update=update)

    def why_not_its_code(self, config: CheckpointConfig, files: Iterable[str]) -> str | None:
        """Why the checks of a relocated checkpoint would load the original's code. `files` are those of the copy."""
        to_copy = self.environment.to_copy
        tree = DiskTree(self.workdir.root)
        calls = [call for command, cwd in config.commands() for call in self._reached(command, cwd)]
        for call in calls:
            if to_copy.mentions(command := " ".join(call.written)):
                return f"the command `{command}` names the project by its absolute path"
        scripts = {script.path for call in calls for script in scripts_of(tree, call) if script.kind == "file"}
        folders = (os.fspath(self.workdir.folder(cwd)) for cwd in (None, config.cwd))
        env_files = {tree.resolve("", os.path.join(folder, name)) for folder in folders for name in config.env_file}
        for path in sorted({*scripts, *env_files, *_settings_files(files)}) if to_copy.is_distinct else ():
            if to_copy.mentions(tree.text(path)):
                return f"{path} names the project by its absolute path"
        for outer in self.environment.named_pythons(word for call in calls for word in call.all_words):
            if virtualenv.has_editable_install(outer, to_copy):
                return f"a check runs {outer.found_at}, which has an editable install of the original"
        return None

    def outside_setup(self, config: CheckpointConfig) -> str | None:
        """Why the setup of a relocated checkpoint would change an environment outside the copy."""
        env = self.workdir.environment(self.workdir.folder(config.cwd), config.env)
        for call in self._reached(config.setup_command or "", config.cwd):
            installer = virtualenv.installer_of(call, env)
            is_outer_installer = installer is not None and self.environment.is_outside(installer)
            uses_outer_python = any(outer.is_virtual for outer in self.environment.named_pythons(call.all_words))
            if installs_outside(call) or is_outer_installer or uses_outer_python:
                return f"`{' '.join(call.written)}` would change an environment outside the copy"
        return None

    def _reached(self, command: str, cwd: str | None) -> list[Invocation]:
        tree = DiskTree(self.workdir.root)
        return reached(tree, command, tree.resolve("", os.fspath(self.workdir.folder(cwd))))


def _settings_files(files: Iterable[str]) -> list[str]:
    """The manifests and test configuration, which can tell a tool where the code is. Lock files only record that."""
    known = any_ecosystem()
    name = re.compile("|".join([known.test_config, *map(translate, known.manifests)]))
    return [path for path in files if name.fullmatch(posixpath.basename(path)) and not is_lock_file(path)]


def _with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """The value, with each text in it changed."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [_with_texts(item, change) for item in value]
    if isinstance(value, dict):
        return {key: _with_texts(item, change) for key, item in value.items()}
    if isinstance(value, Model):
        return value.model_copy(
            update={key: _with_texts(getattr(value, key), change) for key in value.model_fields_set}
        )
    return value
