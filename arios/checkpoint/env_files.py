"""A checkpoint's `env_file`."""

import os
from contextlib import suppress
from pathlib import Path

from arios.loading.env_file import possible_values, variables_of
from arios.loading.problems import DocumentError
from arios.process.workdir import Workdir
from arios.schema.checkpoint import Check, CheckpointConfig
from arios.schema.errors import InvalidInput


class EnvFileError(InvalidInput):
    """An env file is missing, or can't be read."""


def env_files_of(workdir: Workdir, config: CheckpointConfig) -> list[Path]:
    """Each file is looked for in the checkpoint's `cwd`, and then in the project."""
    folder = workdir.folder(config.cwd)
    return [folder / name if (folder / name).exists() else workdir.project / name for name in config.env_file]


def read_env_files(workdir: Workdir, config: CheckpointConfig) -> dict[str, str]:
    """Returns the variables, a later file's on top, and has their values redacted from now on."""
    variables: dict[str, str] = {}
    for name, path in zip(config.env_file, env_files_of(workdir, config), strict=True):
        try:
            if not path.is_file():
                raise DocumentError("does not exist, or is no file; create it, or correct the path")
            workdir.redactor.learn_env_file(possible_values(path))
            values = variables_of(path, {**os.environ, **variables})
        except DocumentError as error:
            raise EnvFileError(f"env_file: {name} {error}") from error
        except OSError as error:
            raise EnvFileError(f"env_file: {name} can't be read: {error.strerror}") from error
        workdir.redactor.learn_env_file(values.items())
        variables |= values
    return variables


def readable_variables(workdir: Workdir, config: CheckpointConfig) -> dict[str, str]:
    """Like `read_env_files`, for a time at which they need not exist yet."""
    with suppress(EnvFileError):
        return read_env_files(workdir, config)
    return {}


def with_env_files(workdir: Workdir, config: CheckpointConfig, name: str, check: Check) -> Check:
    """Gives a check the variables as they are now, since the setup may write the file."""
    if not config.env_file:
        return check
    read = readable_variables if name == "setup" else read_env_files
    return check.model_copy(update={"env": read(workdir, config) | check.env})
