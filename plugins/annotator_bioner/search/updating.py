"""Adding to an index, with revisions and deletions."""

import fcntl
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from annotator.plugin import DataError, Deletion, Model, PathLike, Summary, UsageError, check_writable
from annotator_bioner.search.building import counted_documents, load_taggers, log
from annotator_bioner.search.corpus import Corpus
from annotator_bioner.search.documents import Counted, Document
from annotator_bioner.search.segments import runs, write_segment
from annotator_bioner.search.storage import Arrays, opened, segments_of
from annotator_bioner.search.terms import keys_of

# LSI knows only the first segment. Once so much has changed the index is made anew, which is constant work a record.
STALE_SHARE = 0.25


def update_index(inputs: Any, path: PathLike, *, models: Any = (), **running: Any) -> Summary:
    """Add texts to an index, and apply their deletions. A text replaces the one with its id, unless that is newer.

    Args:
        models: By default those that tagged the index. The other arguments are those of `build_index`.
    """
    path = Path(path)
    check_writable(path)
    with _locked(path) as file:
        corpus = Corpus(segments_of(file, path))
        corpus.need_format_2("--update")
        taggers, changes = _taggers_for(corpus, models), _Changes(corpus)
        with Arrays(path.resolve().parent) as arrays:
            with counted_documents(inputs, taggers, arrays, running) as (documents, summary):
                changes.delete([one for own in summary.deletions.values() for one in own])
                write_segment(changes.admitted(documents), arrays, corpus.base.about["dimensions"], corpus.base)
            _check_types(arrays.about["types"], corpus)
            arrays.extend("withdrawn", sorted(changes.withdrawn), "<i8")
            _check_same(file, path)
            arrays.append_to(file, corpus.segments[-1].end)
        corpus = Corpus(segments_of(file, path))
        counts = (f"{changes.counts[one]:,} {one}" for one in ("added", "replaced", "deleted"))
        log.info("%s: %s; it has %s documents", path, ", ".join(counts), f"{len(corpus):,}")
        if len(corpus) and max(corpus.size - corpus.base.size, len(corpus.withdrawn)) > STALE_SHARE * corpus.base.size:
            _compact(corpus, file, path)
    summary.annotated -= changes.counts["older"]
    summary.superseded += changes.counts["older"]
    return summary


@contextmanager
def _locked(path: Path) -> Iterator[IO[bytes]]:
    """One update waits for another, which may have replaced the file. A search needs no lock."""
    while True:
        with opened(path, "r+b") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                log.info("waiting for another update of %s", path)
                fcntl.flock(file, fcntl.LOCK_EX)
            try:
                if _is_same(file, path):
                    yield file
                    return
            finally:
                fcntl.flock(file, fcntl.LOCK_UN)  # A memory map would hold it past the file's closing.


def _is_same(file: IO[bytes], path: Path) -> bool:
    return path.exists() and os.path.samestat(os.fstat(file.fileno()), path.stat())


def _check_same(file: IO[bytes], path: Path) -> None:
    if not _is_same(file, path):
        raise DataError(f"{path} was replaced during the update; run the update again")


def _models_of(corpus: Corpus) -> list[str]:
    return next(filter(None, (one.about["models"] for one in reversed(corpus.segments))), [])


def _taggers_for(corpus: Corpus, models: Any) -> list[Model]:
    """Another model would give one thing two names, and split its counts."""
    recorded = _models_of(corpus)
    taggers = load_taggers(models or recorded) if models or recorded else []
    names = [Path(one.name).name for one in taggers]
    if recorded and sorted(names) != sorted(Path(one).name for one in recorded):
        raise UsageError(f"the index was tagged by {', '.join(recorded)}; leave out -m, or build it again")
    return taggers


def _check_types(types: Sequence[str], corpus: Corpus) -> None:
    if types and corpus.types and set(types).isdisjoint(corpus.types):
        own, known = ", ".join(sorted(types)), ", ".join(corpus.types)
        log.warning("the update has the types %s, and the index %s; was it tagged by another model?", own, known)


class _Changes:
    """The rules of a run for one id, between an update and the index. An id without versions is replaced too."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus, self.withdrawn, self.counts = corpus, set[int](), Counter[str]()

    def delete(self, deletions: Sequence[Deletion]) -> None:
        numbers, versions = self.corpus.find(keys_of(one.id for one in deletions))
        for one, number, version in zip(deletions, numbers.tolist(), versions.tolist(), strict=True):
            if number >= 0 and (version < 0 or one.version in (version, None)):
                self.withdrawn.add(number)
        self.counts["deleted"] = len(self.withdrawn)

    def admitted(self, documents: Iterable[Counted]) -> Iterator[Counted]:
        for run in runs(documents):
            numbers, versions = self.corpus.find(np.frombuffer(b"".join(one.id for one in run), "<u8"))
            for one, number, version in zip(run, numbers.tolist(), versions.tolist(), strict=True):
                if number < 0 or number in self.withdrawn:
                    self.counts["added"] += 1
                elif 0 <= one.version < version:
                    self.counts["older"] += 1
                    continue
                else:
                    self.counts["replaced"] += 1
                    self.withdrawn.add(number)
                    if version < 0:
                        self._warn_of_another_title(self.corpus.document(number), Document.unpacked(one.document))
                yield one

    def _warn_of_another_title(self, old: Document, new: Document) -> None:
        """A PMID is one paper, but two may share a DOI."""
        if old.id == old.attributes.get("doi") and old.title != new.title:
            log.warning("%s: %r takes the place of %r, which has the same DOI", old.id, new.title, old.title)


def _compact(corpus: Corpus, file: IO[bytes], path: Path) -> None:
    """The update is safe by now, so a kill loses only this work."""
    log.info("over %d%% of the index has changed, so it is made anew from its own documents", 100 * STALE_SHARE)
    with Arrays(path.resolve().parent) as arrays:
        documents = (corpus.document(int(number)).counted() for number in np.flatnonzero(corpus.standing))
        write_segment(documents, arrays, corpus.base.about["dimensions"])
        arrays.about["models"] = _models_of(corpus)
        _check_same(file, path)
        arrays.save(path)
