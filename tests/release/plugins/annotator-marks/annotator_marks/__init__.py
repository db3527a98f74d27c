"""What the scaffold and the tutorial leave out: `record.extra`, an encoder, a writer and a command."""

import click
import numpy as np

from annotator.plugin import (
    IGNORED,
    DenseWindow,
    Encoder,
    Option,
    Writer,
    annotations_of,
    blocks_of_one_state,
    hookimpl,
    load_models,
    long_command,
    processed,
)
from annotator_proteins import ProteinTask


class Inside(Encoder, frozen=True):
    name = "inside"

    @property
    def width(self):
        return 2

    def prepare(self, record, options):
        record.extra["methionines"] = np.array([residue == "M" for residue in record.sequence])

    def encode(self, batch):
        inside = [label == "I" for record in batch.records for label in record.extra["membrane"].labels]
        methionines = np.concatenate([record.extra["methionines"] for record in batch.records])
        return DenseWindow(np.column_stack([inside, methionines]), batch.bounds, 0)


class Marks(ProteinTask):
    name = "marks"
    feature_types = {"m": "mark"}

    def requires(self, options):
        return ("membrane",)

    def prepare_known(self, record, options):
        record.extra[IGNORED] = [one.type for one in record.features if one.type != "mark"]
        record.features = [one for one in record.features if one.type == "mark"]
        super().prepare_known(record, options)

    def grammar(self, records, options):
        return blocks_of_one_state("marks", {"m": "", "-": ""}, "m-", "m-", {"m": "m-", "-": "m-"})

    def encoders(self, options, kind):
        return [Inside()]

    def annotate(self, batch, decoded, model):
        annotations = super().annotate(batch, decoded, model)
        for record, annotation in zip(batch.records, annotations, strict=True):
            annotation.attributes["seen"] = record.extra["membrane"].attributes["membrane_class"].lower()
        return annotations


class Classes(Writer):
    name = "classes"
    options = (Option("shout", "Write in upper case.", default=False),)

    def render(self, result, tasks, options):
        text = f"{result.attributes['seen']} {result.length} {result.to_biopython().seq[:3]}\n"
        return text.upper() if options["shout"] else text


def helices(records):
    [model] = load_models("membrane")
    found = annotations_of(model, records)
    return [b"%d" % sum(one.type == "transmembrane_helix" for one in own.features) for own in found]


@click.command("count-helices")
@click.argument("inputs", nargs=-1)
@long_command
def count_helices(inputs, **running):
    with processed(inputs, "sequence", helices, **running) as (counts, _):
        click.echo(b" ".join(counts))


@hookimpl
def annotator_tasks():
    return [Marks()]


@hookimpl
def annotator_encoders():
    return [Inside]


@hookimpl
def annotator_formats():
    return [Classes()]


@hookimpl
def annotator_commands():
    return [count_helices]
