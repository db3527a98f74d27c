"""How a report speaks of a task's results."""

from collections.abc import Mapping
from typing import NamedTuple


class Headline(NamedTuple):
    """A count at the top: so many records have one of these values of an attribute, and so `words` hold of them."""

    attribute: str
    values: tuple[str, ...]
    words: str


class Wording(NamedTuple):
    """What is left out is called by its own name, with blanks for underscores.

    Attributes:
        titles: Of columns and attributes.
        meanings: By attribute, what each of its values means.
        panels: By key of the posteriors, what its panel in a diagram shows.
        shown: The columns that the list of records has from the start.
    """

    titles: Mapping[str, str] = {}
    meanings: Mapping[str, Mapping[str, str]] = {}
    headlines: tuple[Headline, ...] = ()
    panels: Mapping[str, str] = {}
    shown: tuple[str, ...] = ()
