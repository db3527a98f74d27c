"""SignalP 6.0's outputs, for pipelines that parse them, and proteins without their signals."""

from collections.abc import Mapping
from importlib.metadata import version

from annotator.plugin import Feature, Options, Result, Task, UsageError, Writer, fasta_entry


class _Signals(Writer):
    needs = ("membrane", "sorting")
    gives_way = True


def _signal_of(result: Result) -> Feature | None:
    return next(iter(result.features_of("signal_peptide")), None)


def _probability(result: Result) -> float:
    if "signal_probability" not in result.attributes:
        raise UsageError(f"the result of '{result.id}' has no signal_probability; annotate it with the default models")
    return result.attributes["signal_probability"]


class SignalpSummary(_Signals):
    """With the five columns that SignalP has for eukaryotes, since parsers take the site from the fifth."""

    name = "signalp"

    def heading(self, tasks: Mapping[str, Task], models: Mapping[str, str]) -> str:
        return (
            f"# SignalP-6.0\tOrganism: Other\tWritten by: annotator {version('lattice-annotator')}\n"
            "# ID\tPrediction\tOTHER\tSP(Sec/SPI)\tCS Position\n"
        )

    def render(self, result: Result, tasks: Mapping[str, Task], options: Options) -> str:
        chance, prediction, site = _probability(result), "OTHER", ""
        if signal := _signal_of(result):
            prediction = {"lipoprotein": "LIPO", "tat": "TAT"}.get(result.attributes["signal_type"], "SP")
            site = f"CS pos: {signal.end}-{signal.end + 1}. Pr: {result.attributes['cleavage_probability']:.4f}"
        return f"{'_'.join(result.id.split())}\t{prediction}\t{1 - chance:.6f}\t{chance:.6f}\t{site}\n"


class SignalpGff(_Signals):
    name = "signalp-gff3"
    also_named = (".gff3", ".gff")
    head = "## gff-version 3\n"  # As SignalP spells it.

    def render(self, result: Result, tasks: Mapping[str, Task], options: Options) -> str:
        if not (signal := _signal_of(result)):
            return ""
        type_ = "lipoprotein_signal_peptide" if result.attributes["signal_type"] == "lipoprotein" else "signal_peptide"
        return f"{'_'.join(result.id.split())}\tannotator\t{type_}\t1\t{signal.end}\t{_probability(result)}\t.\t.\t.\n"


class Mature(_Signals):
    """What is left when the signal or transit peptide and the GPI signal have been cut off."""

    name = "mature"
    also_named = (".faa", ".fasta", ".fa", ".pep")

    def render(self, result: Result, tasks: Mapping[str, Task], options: Options) -> str:
        # The labels, since --min-score takes features away and leaves the protein as it is.
        letters, labels = result.letters(), result.labels.get("sorting", "")
        start, end = len(labels) - len(labels.lstrip("SLTMP")), labels.rfind("W") + 1 or len(letters)
        if start >= end:  # A fragment may end within its signal.
            return ""
        return fasta_entry(result.id, f"{result.description or ''} [mature={start + 1}-{end}]", letters[start:end])
