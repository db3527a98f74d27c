"""Genomes and gene annotations in, and the genome coordinates of protein features out."""

from annotator.plugin import Reader, Step, StreamReader, hookimpl
from annotator_genome.contigs import Contigs, Metagenome
from annotator_genome.flat_files import Embl, GenBank, GenPept
from annotator_genome.gene_reader import GenesAndGenome
from annotator_genome.placement import GenomeCoordinates, OwnGenes


@hookimpl
def annotator_tasks() -> list[type[Step]]:
    return [GenomeCoordinates, OwnGenes]


@hookimpl
def annotator_formats() -> list[Reader | StreamReader]:
    return [GenBank(), Embl(), GenPept(), GenesAndGenome(), Contigs(), Metagenome()]
