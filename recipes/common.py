"""What the recipes share: where the data is, whom to credit, and how a model is bundled."""

import gzip
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

import annotator
from annotator.files import complete_file
from annotator.formats.table import read_table
from annotator.loading import load_grammar
from annotator.runner.inputs import read_records
from annotator.training.scores import Comparison

DATA = Path(os.environ["ANNOTATOR_DATA"])
WORK = Path(os.environ.get("ANNOTATOR_WORK", "out/recipes"))  # Searches and embeddings, kept between runs.
WORK.mkdir(parents=True, exist_ok=True)
ESM = {"esm": "facebook/esm2_t12_35M_UR50D", "embedding_cache": WORK / "embeddings"}
BEST = {"effort": "best", **ESM}
PLUGINS = Path(__file__).parent.parent / "plugins"
SOURCES = msgspec.toml.decode(Path(__file__).with_name("sources.toml").read_bytes())


def keep_as_json(path: Path, value: Any) -> None:
    with complete_file(path) as file:
        file.write(msgspec.json.encode(value))


def records(*paths: Path) -> list[annotator.Record]:
    return list(read_records(paths))


def fields(*paths: Path) -> dict[str, dict[str, Any]]:
    """Each object of some JSON Lines, by its id."""
    rows = (msgspec.json.decode(line) for path in paths for line in gzip.decompress(path.read_bytes()).splitlines())
    return {row["id"]: row for row in rows}


def folds(path: Path) -> dict[str, str]:
    return dict(cells for _, cells in read_table(path, ("id", "fold")))


def grammar_with_barrels_after_signals() -> str:
    """`membrane`, for models too weak to tell a barrel that has no signal peptide from a soluble protein."""
    text = load_grammar("membrane").text
    return text.replace('"outside", "peri_long", "turn"]', '"outside"]').replace('"turn", "loop"]', '"turn"]')


def figures(comparison: Comparison, *starts: str) -> dict[str, Any]:
    """The first model's measures whose names start so, printed and ready for a card."""
    chosen = {name: one for name, one in comparison.scores[0].measures.items() if name.startswith(starts)}
    for name, one in chosen.items():
        print(f"  {name}: {one.value:.3f} ({one.low:.3f} to {one.high:.3f}) of {one.count}", flush=True)
    return msgspec.to_builtins(chosen)


def reliability(judged: Sequence[tuple[float, bool]], edges: Sequence[float] = (0.3, 0.5, 0.7, 0.85)) -> str:
    """For each band of stated confidence: its mean, the share that was right, and the count."""
    stated, right = np.array(judged, float).T
    bands = np.searchsorted(edges, stated, side="right") == np.arange(len(edges) + 1)[:, None]
    cells = (f"{stated[own].mean():.2f}, {right[own].mean():.2f} ({own.sum()})" if own.any() else "" for own in bands)
    return " | ".join(cells)


def bundle(
    model: annotator.Model,
    plugin: str,
    name: str,
    sources: Sequence[str],
    scores: dict[str, Any],
    notes: Sequence[str] = (),
) -> None:
    """`scores` names each run that figures come from, and `notes` tell what was done to the model besides `train`."""
    model.card |= {"sources": {source: SOURCES[source] for source in sources}, "scores": scores}
    if notes:
        model.card["notes"] = list(notes)
    model.save(PLUGINS / plugin / "models" / f"{name}.npz")
