"""Hard links to a repository's object files, so that a reset and a gc can't take commits or staged content."""

import os
import re
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from arios.workspace.files import UNFINISHED, adopt_owner
from arios.workspace.store import Store

_FOLDER = re.compile(r"[0-9a-f]{2}|pack")
_FILE = re.compile(r"[0-9a-f]{38,62}|[\w-]+\.(?:pack|idx|promisor|mtimes)")
# Where links are impossible, as on another file system, files up to this size are copied.
_COPY_LIMIT = 64 << 20


def object_folders(objects: Path) -> list[tuple[str, int]]:
    """Lists the folders of object files, with their times, which change when a file is added or removed."""
    times = []
    for name in sorted(filter(_FOLDER.fullmatch, os.listdir(objects))):
        with suppress(FileNotFoundError):  # git's background gc removes folders as it packs them
            times.append((name, (objects / name).stat().st_mtime_ns))
    return times


def keep_objects(store: Store, objects: Path) -> list[str]:
    """Returns their paths within `objects`. A name stands for its content, so all repositories share one folder."""
    kept = store.folder / "objects"
    kept.mkdir(exist_ok=True)
    present = set(os.listdir(kept))
    names = []
    for folder, _ in object_folders(objects):
        with suppress(FileNotFoundError, PermissionError):
            for name in sorted(filter(_FILE.fullmatch, os.listdir(objects / folder))):
                if folder + name in present or _duplicate(f"{objects}/{folder}/{name}", f"{kept}/{folder}{name}"):
                    names.append(f"{folder}/{name}")
    return names


def return_objects(store: Store, objects: Path, names: Collection[str]) -> None:
    missing = {name for name in names if not os.path.exists(f"{objects}/{name}")}
    # A pack's index announces it, so that goes last, and only if the pack is there.
    for name in sorted(missing, key=lambda name: name.endswith(".idx")):
        target = objects / name
        if target.suffix != ".idx" or target.with_suffix(".pack").exists():
            if not target.parent.exists():
                target.parent.mkdir(parents=True)
                adopt_owner(target.parent)
            _duplicate(str(store.folder / "objects" / name.replace("/", "")), str(target))


def release_objects(store: Store, still_needed: Collection[str]) -> None:
    needed = {name.replace("/", "") for name in still_needed}
    with suppress(FileNotFoundError):
        for name in set(os.listdir(store.folder / "objects")) - needed:
            (store.folder / "objects" / name).unlink()


def _duplicate(source: str, target: str) -> bool:
    try:
        os.link(source, target)
    except FileExistsError:
        pass
    except FileNotFoundError:
        return False
    except OSError:
        if os.path.getsize(source) > _COPY_LIMIT:
            return False
        aside = Path(target).with_name(UNFINISHED)
        aside.unlink(missing_ok=True)
        shutil.copy(source, aside)
        aside.replace(target)
    return True
