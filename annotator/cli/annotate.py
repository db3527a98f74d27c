from typing import Any

import click

from annotator.api import annotate_to
from annotator.cli import flags
from annotator.cli.outcome import account_for, check_summary, keep_flag, output_flags
from annotator.cluster.flags import long_command
from annotator.console import say
from annotator.options import files_named
from annotator.pipeline.paths import PATH_OPTIONS

_OFFERED = flags.offered("readers", "tasks", "encoders", "steps", "writers")
_OPTIONS = [*PATH_OPTIONS, *(one for one in _OFFERED if not (one.training or one.labelled))]


@click.command("annotate")
@click.argument("inputs", nargs=-1, required=True)
@click.option("-t", "--task", "tasks", multiple=True, metavar="TASK", help="May be repeated. [default: all that fit]")
@click.option("-m", "--model", "models", multiple=True, metavar="MODEL", help="A file or a bundled name; implies -t.")
@output_flags
@keep_flag
@click.option("--decoder", type=flags.DECODER, help="[default: the model's]")
@click.option("--constraints", type=click.Path(), help="A table of id, start, end and labels that are known.")
@click.option("--posteriors", is_flag=True, help="Write each label's probability at each position (JSON formats).")
@flags.input_format
@flags.declared(_OPTIONS)
@click.option("--resume", is_flag=True, help="Keep the shards that an unfinished run into OUT has done.")
@click.option("--shard", metavar="I/N", help="Do part I of N of the work, and write it for 'merge'.")
@long_command
def command(
    inputs: tuple[str, ...], output: tuple[str, ...], strict: bool, summary_path: str | None, **settings: Any
) -> None:
    """Annotate files, plain or compressed, the files in a folder, or standard input (-).

    \b
    Examples:
      annotator annotate proteome.faa.gz -o proteome.gff3
      annotator annotate genome.gbk -o all.csv -o track.gff3 -o report.html
      annotator annotate proteins.faa --keep membrane_class=SP --format mature -o secreted.faa
      annotator annotate *.faa -m my-model.npz -o all.jsonl.gz -j 16
      annotator annotate genomes/*.faa -o results/ --cluster slurm -j 200 --resume
    """
    if summary_path:
        option_files = files_named(_OPTIONS, settings)
        check_summary(summary_path, output, settings["format"], inputs, option_files, *settings.values())
    summary = annotate_to(inputs, output, **settings)
    if settings["shard"]:
        say(f"{output[0]} is part {settings['shard']}; 'annotator merge' joins the parts into results in any format")
    account_for(summary, summary_path, strict)
