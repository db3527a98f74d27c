"""An index of annotated literature, and search by words, latent semantics and entities."""

from annotator_bioner.search.building import build_index
from annotator_bioner.search.index import Hit, Index, QueryError

__all__ = ["Hit", "Index", "QueryError", "build_index"]
