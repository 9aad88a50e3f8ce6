"""Which files a `source` means. Nothing outside the upload folder is ever among them."""

import logging
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from daybook.errors import DaybookError, PermanentError

log = logging.getLogger(__name__)

# Hidden on Unix, hidden on Windows, and the lock files of Office and Access. Other editors' start with a dot.
_HIDDEN = re.compile(r"\..*|thumbs\.db|desktop\.ini|~\$.*|.*\.laccdb", re.IGNORECASE | re.DOTALL)


class LocalFile(NamedTuple):
    name: str  # below the upload folder, with forward slashes
    path: str  # with every link followed
    size: int
    inode: int


class _Place(NamedTuple):
    name: str
    path: str
    is_folder: bool
    above: tuple[str, ...] = ()  # the paths of the folders that led here


def select(root: Path, source: str) -> list[LocalFile]:
    """Files by name. `source` is a file, folder or glob, or empty for all; only the last may match nothing."""
    if not root.is_dir():
        raise PermanentError(f"The upload folder {root} does not exist. Create it, or correct DAYBOOK_UPLOAD_ROOT.")
    top = _Place("", os.path.realpath(root), is_folder=True)
    try:
        places = set(_match(top, _steps(top.path, source)))
        files = [LocalFile(p.name, p.path, (s := os.lstat(p.path)).st_size, s.st_ino) for p in places]
    except OSError as error:
        if isinstance(error, FileNotFoundError):
            raise DaybookError(f"{error.filename!r} vanished while the folder was listed. Run again.") from error
        raise PermanentError(f"Cannot read {error.filename!r}: {error.strerror}. Let Airflow read it.") from error
    if source.strip() and not files:
        raise PermanentError(
            f"source {source[:150]!r} matches no file in {root}. Give one name or pattern, and check its case; "
            "use **/ to look in subfolders, and name a hidden file to send it."
        )
    return sorted(files)


def _steps(root: str, source: str) -> list[str]:
    if not (source.strip() and os.path.lexists(f"{root}/{source}")):  # a real name wins over any tidying
        source = source.strip().strip("\"'").replace("\\", "/")
    steps = [step for step in source.split("/") if step not in ("", ".")]
    if ".." in steps or re.match(r"/|~/|[A-Za-z]:/", source):
        raise PermanentError(f"source {source[:150]!r} is absolute or has '..'. Give a path below {root}.")
    if len(steps) > 100:
        raise PermanentError("source is more than 100 folders deep. Give a shorter one.")
    return steps


def _match(top: _Place, steps: Sequence[str]) -> Iterator[_Place]:
    places = {top}
    for step in steps:
        folders = [place for place in places if place.is_folder]
        if step == "**":
            places = {below for folder in folders for below in _tree(folder)}
        else:
            places = {child for folder in folders for child in _children(folder, step)}
    # After a final **, the folders' files are all among the places already.
    trees = [places] if steps[-1:] == ["**"] else map(_tree, places)
    return (place for tree in trees for place in tree if not place.is_folder)


def _tree(place: _Place) -> Iterator[_Place]:
    waiting = [place]
    while waiting:
        yield (place := waiting.pop())
        if place.is_folder:
            waiting += _children(place, None)


def _children(folder: _Place, pattern: str | None) -> Iterator[_Place]:
    with os.scandir(folder.path) as found:
        entries = list(found)
    above = (*folder.above, folder.path)
    for entry in _matching(entries, pattern):
        name = f"{folder.name}/{entry.name}".removeprefix("/")
        path = _follow(entry.path, name, root=above[0]) if entry.is_symlink() else entry.path
        if not (entry.is_file() or entry.is_dir()):
            log.warning("Left out %r, which is a pipe, socket or device", name)
        elif path not in above:  # a link back up holds nothing new
            yield _Place(name, path, entry.is_dir(), above)


def _matching(entries: list[os.DirEntry[str]], pattern: str | None) -> list[os.DirEntry[str]]:
    if pattern is None:
        return [entry for entry in entries if not _HIDDEN.fullmatch(entry.name)]
    # macOS stores é as two characters, and keyboards type it as one.
    wanted = unicodedata.normalize("NFC", pattern)
    named = [(unicodedata.normalize("NFC", entry.name), entry) for entry in entries]
    with_hidden = _HIDDEN.fullmatch(wanted)
    return [entry for name, entry in named if name == wanted] or [
        entry for name, entry in named if fnmatchcase(name, wanted) and (with_hidden or not _HIDDEN.fullmatch(name))
    ]


def _follow(link: str, name: str, root: str) -> str:
    target = Path(os.path.realpath(link))
    if not target.is_relative_to(root):
        raise PermanentError(f"{name[:200]!r} is a link that leads out of the upload folder. Put the file there.")
    if not target.exists():
        raise PermanentError(f"{name[:200]!r} is a link to nothing. Remove it, or restore its file.")
    return str(target)
