"""Gene annotations in, and the genome coordinates of protein features out."""

from annotator.plugin import Step, hookimpl
from annotator_genome.placement import GenomeCoordinates


@hookimpl
def annotator_tasks() -> list[type[Step]]:
    return [GenomeCoordinates]
