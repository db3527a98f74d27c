"""The bundled grammars."""

from pathlib import Path

from annotator.plugin import hookimpl


@hookimpl
def annotator_grammars() -> list[Path]:
    return sorted(Path(__file__).parent.glob("*.toml"))
