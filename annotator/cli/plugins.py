import shlex
from pathlib import Path

import click

from annotator.console import say
from annotator.errors import DataError
from annotator.registry import plugins
from annotator.scaffold import write_plugin


@click.group("plugins", invoke_without_command=True)
@click.pass_context
def command(context: click.Context) -> None:
    """List the installed plugins and what each offers, or start a new one.

    \b
    Example:
      annotator plugins
    """
    if context.invoked_subcommand:
        return
    found = plugins()
    for name, origin in found.loaded.items():
        click.echo(f"{name} ({origin})")
        for catalogue in found.catalogues:
            if own := [thing for thing, plugin in catalogue.plugin.items() if plugin == name]:
                click.echo(f"  {catalogue.sort}s: {', '.join(own)}")
    for name, reason in found.broken.items():
        click.echo(f"{name} failed to load: {reason}")
    if found.broken:
        raise DataError(f"plugins failed to load: {', '.join(found.broken)}")


@command.command()
@click.argument("folder", type=click.Path(path_type=Path))
def new(folder: Path) -> None:
    """Write a small working plugin, to be changed into yours.

    \b
    Example:
      annotator plugins new annotator-islands
    """
    write_plugin(folder)
    say(f"written; to try it: cd {shlex.quote(str(folder))} && pip install -e '.[test]' && pytest")
