"""What identifies a result: the contents of its inputs and the code that ran."""

import hashlib
from collections.abc import Container, Iterable, Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path

from spdtool.errors import InputError
from spdtool.work import core_budget, in_threads

_PACKAGES = ("spdtool", "numpy", "scipy", "mne", "nibabel", "scikit-learn")


@cache
def versions() -> dict[str, str]:
    """Package versions, and a digest of our source: two commits may share a version number."""
    source = _folder_hash(Path(__file__).parent.parent, "*.py")
    return {name: version(name) for name in _PACKAGES} | {"spdtool-source": source[:12]}


def content_hashes(paths: Iterable[Path]) -> dict[str, str]:
    """SHA-256 by path; "" for what cannot be read, which its reader will report."""
    unique = list(dict.fromkeys(paths))
    hashes = (in_threads if core_budget() > 1 else map)(_hash, unique)
    return dict(zip(map(str, unique), hashes, strict=True))


def protect_inputs(outputs: Iterable[Path], hashes: Container[str]) -> None:
    """Refuse to replace a file that a result was made from, wherever it lies now."""
    for name, digest in content_hashes(filter(Path.is_file, outputs)).items():
        if digest and digest in hashes:
            raise InputError(
                f"{name}: is an input of this or an earlier stage, and would be replaced.",
                "choose another name with -o; tables and figures are written beside it.",
            )


def require_one_generation(
    files: Mapping[str, str], made_from: Mapping[str, Mapping[str, str]]
) -> None:
    """Refuse results that were made from an earlier version of another of `files`."""
    present = {Path(name).resolve(): digest for name, digest in files.items()}
    for name, inputs in made_from.items():
        for source, digest in inputs.items():
            if present.get(Path(source).resolve(), digest) != digest:
                raise InputError(
                    f"{name}: was made from an earlier version of {source}.",
                    "make it again, or leave it out.",
                )


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


def _hash(path: Path) -> str:
    try:
        if path.is_dir():  # some recordings are folders
            return _folder_hash(path, "*")
        status = path.stat()
        return _file_hash(
            path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        )
    except OSError:
        return ""


def _folder_hash(folder: Path, members: str) -> str:
    files = sorted(file for file in folder.rglob(members) if file.is_file())
    return text_hash(str([(file.relative_to(folder).as_posix(), _hash(file)) for file in files]))


@cache
def _file_hash(path: Path, *state: int) -> str:
    """`state` keys the cache, so that one process reads an unchanged file once."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
