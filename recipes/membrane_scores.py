"""The figures of `membrane` and `sorting` on one fold of the families, each with its bootstrap interval."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from common import DATA, records, reliability
from precursors import CURATED, TUNING_FOLD, Protein, precursors

import annotator
from annotator import Model, Record, Result
from annotator.plugin import Annotation, text_file
from annotator_membrane import confidence
from annotator_membrane.topology import CLASSES, LEAST_OVERLAP, class_of, is_correct

Judged = list[tuple[str, float, bool]]


def _of_fold(fold: str) -> list[Protein]:
    """Nothing is fitted to yeast, so the tuning fold is without it."""
    return [one for one in precursors() if one.fold == fold and not (fold == TUNING_FOLD and one.is_yeast)]


def curated(fold: str) -> list[Record]:
    chosen = (one for one in _of_fold(fold) if one.source in CURATED)
    return [Record(str(number), one.sequence, labels=one.topology) for number, one in enumerate(chosen)]


def outcomes(model: Model, proteins: Sequence[Record], options: dict[str, Any]) -> Judged:
    results = annotator.annotate(proteins, models=model, jobs=1, **options)
    found = (Annotation(one.features, one.labels["membrane"], one.attributes) for one in results)
    return [row for one, said in zip(proteins, found, strict=True) for row in confidence.outcomes(one.labels, said)]


def print_reliability(judged: Judged, groups: dict[str, Sequence[str]]) -> None:
    """A row for each group of curves, by its title."""
    for title, curves in groups.items():
        own = [row[1:] for row in judged if row[0] in tuple(curves)]
        print(f"  | {title} | {reliability(own, (0.7, 0.9, 0.98))} |")


def _share(rows: np.ndarray) -> float:
    return rows.mean()


def _mcc(rows: np.ndarray) -> float:
    """Matthews' correlation is Pearson's, of the truth and the call."""
    return np.corrcoef(rows.T)[0, 1] if rows.std(axis=0).all() else 0.0


def _measure(rows: Sequence[Any], statistic: Callable[[np.ndarray], float] = _share) -> dict[str, float]:
    """For a correlation, the count is that of the true cases."""
    table, random = np.array(rows, float), np.random.default_rng(0)
    low, high = np.percentile([statistic(random.choice(table, len(table))) for _ in range(1000)], [2.5, 97.5])
    figures = {"value": statistic(table), "low": low, "high": high}
    count = int(table[:, 0].sum()) if statistic is _mcc else len(table)
    return {name: round(float(figure), 4) for name, figure in figures.items()} | {"count": count}


def has_every_segment(true: str, found: str) -> bool:
    """The same helices or strands, whatever the sides. One in a stretch of unknown labels is not judged."""
    wanted = list(re.finditer("M+|B+", true))
    said = [one for one in re.finditer("M+|B+", found) if true[slice(*one.span())].count("?") * 2 < len(one[0])]
    return len(wanted) == len(said) and all(
        one[0][0] == other[0][0]
        and min(one.end(), other.end()) - max(one.start(), other.start()) >= LEAST_OVERLAP[one[0][0]]
        for one, other in zip(wanted, said, strict=True)
    )


def _results(proteins: Sequence[Protein], **settings: Any) -> list[tuple[Protein, Result]]:
    results = annotator.annotate(enumerate(one.sequence for one in proteins), jobs=1, **settings)
    return [(proteins[int(result.id)], result) for result in results]


def topology_scores(fold: str, **settings: Any) -> dict[str, Any]:
    """`settings` choose the model and the effort."""
    proteins = [one for one in precursors() if one.fold == fold and (one.source in CURATED or one.is_in_signalp5)]
    found = [(one, result.labels["membrane"]) for one, result in _results(proteins, **settings)]
    scores = {}
    for name in CLASSES:
        own = [(one.topology, said) for one, said in found if one.source == "deeptmhmm"]
        scores[f"correct topology, {name}"] = _measure([is_correct(*pair) for pair in own if class_of(pair[0]) == name])
    for name, label in (("helix", "M"), ("strand", "B")):
        own = [(one.topology, said) for one, said in found if one.source in CURATED and label in one.topology]
        scores[f"every {name} right"] = _measure([has_every_segment(*pair) for pair in own])
    signals = [(one, one.start in "SLT", said.count("S")) for one, said in found if one.is_in_signalp5]
    scores["signal peptide MCC"] = _measure([(has, cleavage > 0) for _, has, cleavage in signals], _mcc)
    scores["correct cleavage site"] = _measure([one.cleavage == cleavage for one, has, cleavage in signals if has])
    return scores | _fragment_scores([one for one in proteins if one.source == "deeptmhmm"], settings)


def _fragment_scores(proteins: Sequence[Protein], settings: dict[str, Any]) -> dict[str, Any]:
    """Each protein gives five fragments that start anywhere after its first tenth and end anywhere after that."""
    random, fragments = np.random.default_rng(0), []
    for one in (one for one in proteins for _ in range(5)):
        start, end = sorted(random.integers(max(len(one.sequence) // 10, 60), len(one.sequence) + 61, 2))
        if len(labels := one.topology[start:end]) >= 50:
            fragments.append(Record(str(len(fragments)), one.sequence[start:end], labels=labels))
    results = annotator.annotate(fragments, jobs=1, fragments=True, **settings)
    classes = [
        (one.labels, result.attributes["membrane_class"]) for one, result in zip(fragments, results, strict=True)
    ]
    crossing = [(true, said) for true, said in classes if re.search("[IO]M+[IO]|(B+[OP]+){4}", true)]
    return {
        "fragments with a signal peptide": _measure([said.startswith("SP") for _, said in classes]),
        "membrane fragments that keep their class": _measure([class_of(true) == said for true, said in crossing]),
        "soluble fragments that stay so": _measure(
            [said == "GLOB" for true, said in classes if class_of(true) == "GLOB"]
        ),
    }


def sorting_results(fold: str, every: int = 1, **settings: Any) -> dict[str, list[tuple[Protein, Result]]]:
    """For the three sets of proteins on which the signals are scored."""
    proteins = _of_fold(fold)
    typed = [one for one in proteins if len(one.start or "") == 1 and one.start_source != "location"]
    sets = {
        "prokaryotes": [one for one in proteins if one.is_in_signalp5 and one.kingdom != "Eukaryota"],
        "eukaryotes": [one for one in typed if one.kingdom == "Eukaryota"],
        "anchors": [one for one in proteins if one.omega_source == "netgpi" and len(one.sequence) > 100],
    }
    return {name: _results(chosen[::every], **settings) for name, chosen in sets.items()}


def sorting_outcomes(results: dict[str, list[tuple[Protein, Result]]]) -> Judged:
    """Each signal that was called, with its score and whether the protein has it."""
    judged = Judged()
    for one, result in (*results["prokaryotes"], *results["eukaryotes"]):
        if (start := result.labels["sorting"][0]) != "R":
            stated = _score(result, "transit_peptide") if start in "MP" else result.attributes["signal_type_confidence"]
            judged.append((start, stated, one.start == start))
    anchored = [(one, result) for one, result in results["anchors"] if "W" in result.labels["sorting"]]
    return judged + [("G", _score(result, "gpi_anchor"), one.omega >= 0) for one, result in anchored]


def sorting_scores(results: dict[str, list[tuple[Protein, Result]]]) -> dict[str, Any]:
    found = {name: [(one, result.labels["sorting"]) for one, result in own] for name, own in results.items()}
    scores = {}
    for among, label, name in (
        ("prokaryotes", "L", "lipoprotein"),
        ("prokaryotes", "T", "tat"),
        ("eukaryotes", "M", "mitochondrial transit peptide"),
        ("eukaryotes", "P", "plastid transit peptide"),
    ):
        scores[f"{name} MCC"] = _measure([(one.start == label, said[0] == label) for one, said in found[among]], _mcc)
    shown = [(one.cleavage, said) for one, said in found["eukaryotes"] if one.start == "M" and one.experimental]
    scores["correct mitochondrial cleavage site"] = _measure([cleavage == said.count("M") for cleavage, said in shown])
    omegas = [(one.omega, said.find("W")) for one, said in found["anchors"]]
    scores["GPI anchor MCC"] = _measure([(true >= 0, said >= 0) for true, said in omegas], _mcc)
    scores["correct omega residue"] = _measure([true == said for true, said in omegas if true >= 0])
    return scores


def _score(result: Result, type_: str) -> float:
    return next(one.score for one in result.features if one.type == type_)


def yeast_scores(**settings: Any) -> dict[str, Any]:
    """Our classes beside DeepTMHMM's predictions. ESM-2 is slow, so it gets every tenth protein."""
    regions: dict[str, str] = {}
    with text_file(DATA / "proteins/predictions/yeast_fungidb.deeptmhmm.txt.gz") as file:
        for id_, region, *_ in (line.split("\t") for line in file if "\t" in line):
            regions[id_] = regions.get(id_, "") + {"signal": "S", "TMhelix": "M", "Beta sheet": "B"}.get(region, "O")
    proteins = records(DATA / "proteins/proteomes/yeast_fungidb.fasta.gz")
    results = annotator.annotate(proteins[:: 10 if settings["effort"] == "best" else 1], jobs=1, **settings)
    pairs = [(class_of(regions[one.id]), one.attributes["membrane_class"]) for one in results]
    print("  yeast, by DeepTMHMM's class and ours:", Counter(pairs).most_common())
    return {"yeast, the class of DeepTMHMM": _measure([theirs == ours for theirs, ours in pairs])}


def printed(scores: dict[str, Any]) -> dict[str, Any]:
    for name, one in scores.items():
        print(f"  {name}: {one['value']:.3f} ({one['low']:.3f} to {one['high']:.3f}) of {one['count']}", flush=True)
    return scores
