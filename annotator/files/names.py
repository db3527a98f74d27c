"""What a file's name says."""

import os
from pathlib import Path
from typing import Any, TypeGuard

PathLike = str | os.PathLike[str]
COMPRESSED = (".gz", ".bz2", ".xz", ".zst")


def is_path(value: Any) -> TypeGuard[PathLike]:
    return isinstance(value, str | os.PathLike)


def as_path(name: PathLike) -> Path:
    """`Path` would shorten the file `./-` to `-`, which is standard input or output."""
    path = Path(name)
    return path.absolute() if str(path) == "-" != str(name) else path


def shown(path: PathLike) -> str:
    """The name for messages and results. Bytes that are not UTF-8 become escapes such as \\xe9."""
    return "standard input" if str(path) == "-" else os.fsencode(path).decode(errors="backslashreplace")


def suffix_of(path: PathLike) -> str:
    """The suffix that names the format, in lower case."""
    name = Path(str(path).lower())
    return Path(name.stem).suffix if name.suffix in COMPRESSED else name.suffix
