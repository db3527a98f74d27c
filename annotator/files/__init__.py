"""Opening what users name: `-`, compressed files, and outputs that appear only when complete."""

from annotator.files.names import COMPRESSED, PathLike, as_path, is_path, shown, suffix_of
from annotator.files.reading import Watch, binary_file, changed, content_digest, lines_of, opened, text_file
from annotator.files.writing import (
    check_writable,
    complete_file,
    is_stream,
    refuse_as_output,
    refuse_as_outputs,
    same_destination,
    temporary_place,
    writing_to,
)

__all__ = [
    "COMPRESSED", "PathLike", "Watch", "as_path", "binary_file", "changed", "check_writable", "complete_file",
    "content_digest", "is_path", "is_stream", "lines_of", "opened", "refuse_as_output", "refuse_as_outputs",
    "same_destination", "shown", "suffix_of", "temporary_place", "text_file", "writing_to",
]  # fmt: skip
