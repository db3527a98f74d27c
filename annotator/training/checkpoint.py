"""The state of a training run, as an .npz without pickle."""

import zipfile
from pathlib import Path

import msgspec
import numpy as np

from annotator.errors import DataError
from annotator.files import PathLike, complete_file
from annotator.identity import Identity
from annotator.models.labeller import State

FORMAT = 2  # Format 1 knew the files of options only as given or not.
_DAMAGE = (ValueError, KeyError, TypeError, AttributeError, EOFError, OSError, RuntimeError, zipfile.BadZipFile)


class Checkpoint:
    """A file for the run that `identity` describes: its data, grammar, kind, options and required models."""

    def __init__(self, path: PathLike, identity: Identity) -> None:
        self.path, self.identity = Path(path), identity

    def save(self, state: State) -> None:
        header = msgspec.json.encode({"format": FORMAT, "identity": self.identity.facts})
        with complete_file(self.path) as file:
            # The header comes last, so that an archive whose index is cut short lacks it and is refused.
            np.savez(file, **state, header=np.frombuffer(header, np.uint8))

    def load(self) -> State | None:
        if not self.path.exists():
            return None
        try:
            with self.path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
                if archive.zip.testzip():  # NumPy trusts a member's own header before its checksum is known.
                    raise zipfile.BadZipFile
                state = {name: archive[name] for name in archive.files}
            header = msgspec.json.decode(state.pop("header").tobytes())
            if header["format"] not in (1, FORMAT):
                raise DataError(f"{self.path}: checkpoint format {header['format']} is unknown")
            changed = self.identity.differences(header["identity"], header["format"])
        except _DAMAGE:
            raise DataError(f"{self.path}: not a checkpoint, or a damaged one; train without --resume") from None
        if changed:
            raise DataError(f"{self.path} is from a run that differs in: {', '.join(changed)}; train without --resume")
        return {name: array.item() if array.ndim == 0 else array for name, array in state.items()}
