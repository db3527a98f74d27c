"""Where ESM-2's weights are, and what they are."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from annotator.plugin import UsageError, digest_of_files

_FILES = ("config.json", "vocab.txt", "*.safetensors", "*.safetensors.index.json")  # The other format is pickle.


class Pin(NamedTuple):
    revision: str
    digest: str


# A name on the hub may be given other weights at any time, and the bundled models were trained on these.
PINS = {
    "facebook/esm2_t6_8M_UR50D": Pin(
        "c731040fcd8d73dceaa04b0a8e6329b345b0f5df", "110a5fc44288b7997b7c25f550d4ead58d933c1deb2ec7955d96e68e23ccf152"
    ),
    "facebook/esm2_t12_35M_UR50D": Pin(
        "6fbf070e65b0b7291e7bbcd451118c216cff79d8", "fdc33ae49eff43251fd4f19cffb109979ba5d9047bd89bb06ba3b8ecc83c4cdb"
    ),
}


class Weights(NamedTuple):
    """ESM-2 as a folder, or as a name on the Hugging Face hub with perhaps a revision."""

    location: str
    revision: str | None = None

    def folder(self) -> Path:
        """A copy that is here already is taken without asking the hub, which may be down or out of reach."""
        if Path(self.location).is_dir():
            return Path(self.location)
        return _downloaded(self.location, self.revision or (PINS[self.location].revision if self._pin else None))

    def hub_revision(self) -> str | None:
        return None if Path(self.location).is_dir() else self.folder().name

    def identity(self) -> str:
        """Equal for equal weights: their name if they are pinned ones, and otherwise their digest."""
        if self._pin:
            return self.location
        files = [path for pattern in _FILES for path in self.folder().glob(pattern)]
        digest = _digest(tuple((path, path.stat().st_mtime_ns) for path in files if path.is_file()))
        return next((name for name, pin in PINS.items() if pin.digest == digest), digest)

    @property
    def _pin(self) -> Pin | None:
        pin = None if Path(self.location).is_dir() else PINS.get(self.location)
        return pin if pin and self.revision in (None, pin.revision) else None


def not_loaded(location: str, reason: object) -> UsageError:
    return UsageError(
        f"ESM-2 cannot be loaded from {location} ({[*str(reason).splitlines(), ''][0]}); where the hub can be reached, "
        "run 'hf download NAME --local-dir FOLDER', and give that folder with --esm"
    )


@lru_cache(8)
def _digest(files: tuple[tuple[Path, int], ...]) -> str:
    return digest_of_files(path for path, _ in files)


@lru_cache(8)
def _downloaded(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    with suppress(OSError, ValueError):
        folder = Path(snapshot_download(name, revision=revision, allow_patterns=list(_FILES), local_files_only=True))
        if all(any(folder.glob(pattern)) for pattern in _FILES[:3]):
            return folder
    try:
        return Path(snapshot_download(name, revision=revision, allow_patterns=list(_FILES)))
    except Exception as error:  # The hub's client has errors of many kinds.
        raise not_loaded(name, error) from None
