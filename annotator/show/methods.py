"""What a `Result`'s own methods call."""

from annotator.show.biopython import seq_record
from annotator.show.diagram import save_diagram
from annotator.show.views import view

__all__ = ["save_diagram", "seq_record", "view"]
