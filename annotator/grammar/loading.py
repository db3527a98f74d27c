"""Grammars by name or path."""

from pathlib import Path

from annotator import registry
from annotator.errors import UsageError, suggestion
from annotator.files import PathLike, text_file
from annotator.grammar.blocks import MOST_CHARACTERS
from annotator.grammar.compiler import Grammar, compile_grammar


def load_grammar(name: PathLike) -> Grammar:
    """A grammar from a file, a registered name, or TOML text (which has more than one line)."""
    if "\n" in str(name):
        return compile_grammar(str(name))
    registered, path = registry.plugins().grammars, Path(name)
    if str(name) in registered and not path.is_file():
        path = registered[str(name)]
    elif not path.exists():
        raise UsageError(f"'{name}' is neither a file nor a bundled grammar; {suggestion(str(name), registered)}")
    with text_file(path) as file:
        return compile_grammar(file.read(MOST_CHARACTERS + 1), str(path))
