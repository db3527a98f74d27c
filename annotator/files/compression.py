"""Compression, and decompression that reports all damage."""

import bz2
import io
import lzma
from collections.abc import Callable
from typing import IO, Any

from xopen import xopen

BUFFER = 1 << 17
BGZIP_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")  # An empty block.
_BY_MAGIC: dict[bytes, Callable[[], Any]] = {b"BZh": bz2.BZ2Decompressor, b"\xfd7zXZ\0": lzma.LZMADecompressor}


def packed(content: bytes) -> bytes:
    """As one gzip member."""
    stream = io.BytesIO()
    with xopen(stream, "wb", format="gz", threads=0) as file:
        file.write(content)
    return stream.getvalue()


def unpacked(member: bytes) -> bytes:
    with xopen(io.BytesIO(member), "rb", format="gz", threads=0) as file:
        return file.read()


def is_bgzip(start: bytes) -> bool:
    return start[:4] == BGZIP_END[:4] and start[12:16] == BGZIP_END[12:16]


def decompressed(stored: io.BufferedReader) -> IO[bytes]:
    """The content goes by the first bytes, so a wrong suffix does no harm."""
    for magic, decompressor in _BY_MAGIC.items():
        if stored.peek().startswith(magic):
            return io.BufferedReader(_Streams(stored, decompressor), BUFFER)
    return xopen(stored, "rb", threads=0)


class _Streams(io.RawIOBase):
    """Streams end to end. The files of `bz2` and `lzma` take a damaged later one for trailing garbage, and just end."""

    def __init__(self, stored: IO[bytes], decompressor: Callable[[], Any]) -> None:
        self._stored, self._new, self._current = stored, decompressor, decompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        content = b""
        while not content:
            if self._current.eof:
                if not (more := self._next_stream()):
                    return 0
                self._current = self._new()
            elif not self._current.needs_input:
                more = b""
            elif not (more := self._stored.read(BUFFER)):
                raise EOFError
            content = self._current.decompress(more, len(buffer))
        buffer[: len(content)] = content
        return len(content)

    def _next_stream(self) -> bytes:
        """Its first bytes. Only xz has padding: in bzip2, zeros are what an unfinished download leaves."""
        padding = b"\0" if self._new is lzma.LZMADecompressor else b""
        start = self._current.unused_data.lstrip(padding)
        while not start and (more := self._stored.read(BUFFER)):
            start = more.lstrip(padding)
        return start
