"""The ids seen so far. They are kept on disk, so the driver's memory does not grow with the input."""

import sqlite3
from itertools import count

from annotator.errors import DataError
from annotator.run.job import Entry
from annotator.run.summary import Summary


class Ledger:
    """Settles the rules that span the whole input, for entries given in input order.

    Attributes:
        dropped: One byte for each entry so far: whether it stays out of the output.
    """

    def __init__(self, summary: Summary, rename: bool) -> None:
        self.summary, self.rename = summary, rename
        self.dropped = bytearray()
        self.sources: dict[str, int] = {}
        self.database = sqlite3.connect("")  # No name means a temporary file that nothing can leave behind.
        self.database.execute("PRAGMA cache_size = -32000")
        self.database.execute(
            "CREATE TABLE seen (id TEXT PRIMARY KEY, number, version, source, line, copies) WITHOUT ROWID"
        )

    def close(self) -> None:
        self.database.close()

    def admit(self, entry: Entry) -> None:
        """Record the entry. A repeated id is changed in place if renaming is on."""
        self.dropped.append(entry.text is None)
        if entry.text is not None and self._claim(entry, "IGNORE"):
            return
        query = "SELECT number, version, source, line, copies FROM seen WHERE id = ?"
        earlier = self.database.execute(query, (entry.id,)).fetchone()
        if earlier is None:
            return
        number, version, source, line, copies = earlier
        if entry.text is None:
            self.dropped[number] = True
            self.summary.deleted += 1
            self.database.execute("DELETE FROM seen WHERE id = ?", (entry.id,))
        elif entry.version is not None and version is not None:
            wins = entry.version >= version and self._claim(entry, "REPLACE")
            self.dropped[number if wins else -1] = True
            self.summary.superseded += 1
        elif self.rename:
            self._rename(entry, copies)
        else:
            first = list(self.sources)[source]
            place = f"line {line}" if first == entry.source else f"{first}:{line}"
            raise DataError(
                f"{entry.source}:{entry.line}: the id '{entry.id[:80]}' is already used at {place}; "
                "--rename-duplicates keeps both"
            )

    def _claim(self, entry: Entry, on_conflict: str) -> bool:
        source = self.sources.setdefault(entry.source, len(self.sources))
        row = (entry.id, len(self.dropped) - 1, entry.version, source, entry.line)
        return self.database.execute(f"INSERT OR {on_conflict} INTO seen VALUES (?, ?, ?, ?, ?, 1)", row).rowcount > 0

    def _rename(self, entry: Entry, copies: int) -> None:
        original = entry.id
        for copy in count(copies + 1):
            entry.id = f"{original}_{copy}"
            if self._claim(entry, "IGNORE"):
                self.database.execute("UPDATE seen SET copies = ? WHERE id = ?", (copy, original))
                self.summary.renamed += 1
                return
