import click

from annotator.errors import DataError
from annotator.registry import plugins


@click.command("plugins")
def command() -> None:
    """List the installed plugins and what each offers.

    \b
    Example:
      annotator plugins
    """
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
