"""What stored work depends on. Journals, parts and checkpoints keep it, so that stale work is never taken up."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import msgspec

from annotator.files import content_digest, shown
from annotator.options import Option, Options


@dataclass(frozen=True)
class Identity:
    """Facts, under the names that a refusal gives. A file counts by its content, and never by its name or its time.

    Attributes:
        in_format_1: How files of format 1 state a fact, where they state it otherwise.
    """

    facts: dict[str, Any]
    in_format_1: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of_options(cls, declared: Iterable[Option], values: Options) -> Self:
        """By flag."""
        options = {option.flag: (option, values[option.name]) for option in declared if option.affects_results}
        paths = {flag: shown(value) for flag, (_, value) in options.items() if isinstance(value, str | Path)}
        return cls({flag: _fact(option, value) for flag, (option, value) in options.items()}, paths)

    def __or__(self, other: "Identity") -> "Identity":
        return Identity(self.facts | other.facts, self.in_format_1 | other.in_format_1)

    def differences(self, earlier: Mapping[str, Any], format: int) -> list[str]:
        """A later version may know more facts, so only those that both know count."""
        wordings = [self.facts, self.in_format_1] if format == 1 else [self.facts]
        wordings = msgspec.json.decode(msgspec.json.encode(wordings))  # As they would be read back from a file.
        accepted = {name: [one[name] for one in wordings if name in one] for name in earlier}
        return [name for name, value in earlier.items() if accepted[name] and value not in accepted[name]]


def digest_of_files(paths: Iterable[Path]) -> str:
    """The SHA-256 of the names and contents of some files of one folder."""
    digest = hashlib.sha256()
    for path in sorted(path for path in paths if path.is_file()):
        digest.update(os.fsencode(f"{path.name}/{content_digest(path)}"))
    return digest.hexdigest()


def _fact(option: Option, value: Any) -> Any:
    if value is not None and option.identify:
        return option.identify(value)
    if isinstance(value, Path):
        return digest_of_files(option.files_in(value)) if value.is_dir() else content_digest(value) or shown(value)
    return value
