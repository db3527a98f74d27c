"""A window of an evolutionary profile, from a folder with one file for each protein."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from annotator.plugin import (
    Batch,
    DataError,
    DenseWindow,
    Encoder,
    Features,
    Floats,
    Option,
    Options,
    Record,
    RecordError,
    Slot,
    UsageError,
    Width,
    at_offsets,
    indices_in,
    reach_of,
    shown,
    suffix_of,
    text_file,
)
from annotator_proteins.alphabet import LETTERS, STANDARD, mixtures
from annotator_proteins.profile_files import READERS
from annotator_proteins.residues import CLASSES, class_members

PROFILES = Option(
    "profiles", "A folder with ID.pssm, ID.hhm, ID.a3m or ID.sto for each protein.", Path, suffixes=tuple(READERS)
)
PROFILE = Slot[Floats]("profile")  # `[position, residue]`, once `Profile.prepare` has read it.


class Profile(Encoder, frozen=True):
    """The frequency of each residue, and perhaps of each class of residues, at each position of the window."""

    name = "profile"
    options = (PROFILES,)
    cost = 10
    window: Width = 1
    classes: bool = False

    @property
    def _columns(self) -> Floats:
        plain = np.eye(len(STANDARD), dtype=np.float32)
        return np.hstack([plain, class_members()]) if self.classes else plain

    @property
    def width(self) -> int:
        return self.window * self._columns.shape[1]

    def feature_names(self) -> list[str]:
        return at_offsets([*STANDARD, *(f"[{one}]" for one in CLASSES if self.classes)], self.window)

    def prepare(self, record: Record, options: Options) -> None:
        folder = options["profiles"]
        if folder is None:
            raise UsageError("this model reads profiles; give their folder with --profiles")
        if not folder.is_dir():
            raise UsageError(f"--profiles takes a folder, and {folder} is none")
        # The id is looked up among the folder's names, and never made into a path.
        path = record.found_in(_files_in(folder))
        if path is None:
            raise RecordError(f"{shown(folder)} has no profile named after it (.pssm, .hhm, .a3m or .sto)")
        PROFILE[record] = _read(folder / path, record.sequence)

    def encode(self, batch: Batch) -> Features:
        rows = np.concatenate([PROFILE[record] for record in batch.records])
        return DenseWindow(rows @ self._columns, batch.bounds, reach_of(self.window))


def _files_in(folder: Path) -> dict[str, str]:
    return _files(folder.resolve(), folder.stat().st_mtime_ns)


@lru_cache(4)
def _files(folder: Path, changed: int) -> dict[str, str]:
    """File names by id. Of several files for one id, the format that READERS lists first is taken."""
    names = sorted(path.name for path in folder.iterdir())
    return {
        name[: name.lower().rindex(suffix)]: name
        for suffix in reversed(READERS)
        for name in names
        if suffix in name.lower() and suffix_of(name) == suffix
    }


def _read(path: Path, sequence: str) -> Floats:
    try:
        with text_file(path) as file:
            spelled, rows = READERS[suffix_of(path)](file.read(), sequence)
        if not (np.isfinite(rows) & (rows >= 0)).all():
            raise ValueError("some frequencies are negative or not finite")
    except (ValueError, DataError) as error:
        raise RecordError(f"its profile {shown(path)} cannot be used: {error}") from None
    if len(spelled) != len(sequence):
        raise RecordError(
            f"its profile {shown(path)} is for another sequence: {len(spelled)} residues, not {len(sequence)}"
        )
    for position, (theirs, ours) in enumerate(zip(spelled.upper(), sequence, strict=True)):
        if theirs != ours and ours in STANDARD:  # Programs write rare letters in ways of their own.
            raise RecordError(
                f"its profile {shown(path)} is for another sequence: {theirs}, not {ours}, at {position + 1}"
            )
    sums = rows.sum(axis=1, keepdims=True)
    own = mixtures()[indices_in(LETTERS, sequence)]
    return np.where(sums > 0, rows / np.maximum(sums, 1e-30), own).astype(np.float32)
