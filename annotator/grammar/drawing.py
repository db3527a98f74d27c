"""A grammar's blocks as a Graphviz diagram."""

from annotator.grammar.blocks import Block, Blocks

_COLOURS = ("#fde0a3", "#bcdcf5", "#c8e8c0", "#f6bdb6", "#dcc8ee", "#f3d5e6", "#c6ecea", "#e4e4c3")


def dot(grammar: Blocks) -> str:
    number = {name: index for index, name in enumerate(grammar.blocks)}
    colour = {label: _COLOURS[index % len(_COLOURS)] for index, label in enumerate(grammar.labels)}
    lines = [
        f"digraph {_quoted(grammar.name)} {{",
        "  node [fontname=Helvetica]",
        "  begin [shape=plaintext]",
    ]
    for name, block in grammar.blocks.items():
        if block.label is None:
            look = f"label={_quoted(name)}, style=dashed"
        else:
            caption = _quoted(
                f"{name}\n{block.label}: {_lengths(block)}" + ("\nopens a feature" if block.opens else "")
            )
            look = f'label={caption}, shape=box, style="rounded,filled", fillcolor="{colour[block.label]}"'
        # A double border marks where a path may end.
        lines.append(f"  {number[name]} [{look}, peripheries={2 if name in grammar.end else 1}]")
        lines += [f"  {number[name]} -> {number[successor]}" for successor in block.next]
    lines += [f"  begin -> {number[name]}" for name in grammar.begin]
    return "\n".join([*lines, "}", ""])


def _lengths(block: Block) -> str:
    if block.loops:
        return f"{block.shortest} or more"
    return f"{block.shortest} to {block.states}" if block.shortest < block.states else str(block.states)


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
