"""An index of annotated literature, search by words, latent semantics and entities, and counts of entities."""

from annotator_bioner.search.building import build_index
from annotator_bioner.search.counting import Counts, EntityCount
from annotator_bioner.search.index import Hit, Index
from annotator_bioner.search.syntax import QueryError
from annotator_bioner.search.updating import update_index

__all__ = ["Counts", "EntityCount", "Hit", "Index", "QueryError", "build_index", "update_index"]
