"""Saving, loading and locking the file of a model."""

import glob
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from evenhand import progress
from evenhand.api import fit_log
from evenhand.errors import EvenhandError
from evenhand.files import written_whole
from evenhand.result.core import Result
from evenhand.store import durable, state
from evenhand.store.archive import Archive
from evenhand.store.gathering import self_contained
from evenhand.store.kept import Origin

type Place = str | os.PathLike[str]

_FIRST_MEMBER = f"{durable.MANIFEST}.json".encode()
_NAME_STARTS_AT = 30  # in a ZIP file, the name of the first member


def save(result: Result, path: Place) -> None:
    """Write a model. If anything goes wrong, the file stays as it was."""
    kept = self_contained(result)
    target = Path(path).resolve()
    origin = kept.origin if kept.origin is not None and kept.origin.path == target else None
    with locked(path):
        if origin is not None:
            _check_unchanged(path, origin)
        _remove_leftovers(target)
        progress.step("Saving")
        with written_whole(path) as scratch, zipfile.ZipFile(scratch, "w") as file:
            archive = Archive(file)
            durable.write(archive, kept)
            state.write(archive, kept)
        if origin is not None:
            origin.revisions[-1].add(archive.revision())


def load(path: Place) -> Result:
    """Open a model that `Result.save` or `--save` wrote, in this or any earlier release."""
    progress.step("Loading")
    with _opened(path) as archive:
        manifest = archive.json(durable.MANIFEST)
        if manifest["version"] > durable.VERSION:
            raise EvenhandError(
                f"{path} has format {manifest['version']}, and this release of evenhand reads up "
                f"to format {durable.VERSION}. Upgrade evenhand to open it."
            )
        kept = durable.read(archive, manifest)
        kept = replace(kept, origin=Origin(Path(path).resolve(), ({archive.revision()},)))
        with suppress(state.OutdatedState):
            aspects, backlogs = zip(*state.read(archive, kept), strict=True)
            waiting = {code: one for code, one in enumerate(backlogs) if one is not None}
            return replace(kept, aspects=aspects, backlogs=waiting)
    progress.notice(f"{path} was saved by another release, so its votes are fitted again.")
    return replace(kept, aspects=fit_log(kept.log, kept.options, kept.style).aspects, since_refit=0)


@contextmanager
def locked(path: Place) -> Iterator[None]:
    """Keep other writers of this model waiting. Its holder may take the lock again."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise EvenhandError(f"Cannot write {path}: its folder does not exist.")
    lock = FileLock(target.with_name(f".{target.name[:60]}.lock"), is_singleton=True)
    try:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            progress.notice(f"Waiting for another update of {path} to finish.")
            lock.acquire()
    except OSError as error:
        raise EvenhandError(f"Cannot write {path}: {error.strerror or error}.") from error
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _opened(path: Place) -> Iterator[Archive]:
    try:
        stream = Path(path).open("rb")  # noqa: SIM115 (its errors are not damage)
    except OSError as error:
        raise EvenhandError(f"Cannot read {path}: {error.strerror or error}.") from error
    with stream:
        if not stream.read(256)[_NAME_STARTS_AT:].startswith(_FIRST_MEMBER):
            raise EvenhandError(
                f"{path} is not a saved model. Make one with: evenhand score VOTES --save MODEL."
            )
        try:
            with zipfile.ZipFile(stream) as file:
                yield Archive(file)
        except EvenhandError:
            raise
        except MemoryError as error:
            raise EvenhandError(f"{path} is damaged, or too large for this machine.") from error
        except Exception as error:  # three readers, each with many ways to fail on a wrong byte
            raise EvenhandError(
                f"{path} is damaged or cut short. Restore a copy, or score the votes again."
            ) from error


def _check_unchanged(path: Place, origin: Origin) -> None:
    try:
        with _opened(path) as archive:
            revision = archive.revision()
    except EvenhandError:
        return  # there is no model to lose
    if not origin.contains(revision):
        raise EvenhandError(
            f"{path} has changed since this model was loaded, and saving would undo that. Load "
            "and update it again, use evenhand.updating.update_file, or save under another name."
        )


def _remove_leftovers(target: Path) -> None:
    """A killed save leaves its scratch file, with votes that may be erased later."""
    for scratch in target.parent.glob(f".{glob.escape(target.name[:60])}.{'?' * 12}.partial*"):
        with suppress(OSError):
            scratch.unlink()
