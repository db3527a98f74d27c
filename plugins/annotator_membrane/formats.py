"""The outputs of TMHMM 2.0, Phobius and DeepTMHMM 1.0, for pipelines that parse them. Coordinates count from 1."""

import re
from abc import abstractmethod
from collections.abc import Mapping
from itertools import accumulate

from msgspec.structs import replace

from annotator.plugin import Options, Result, Task, UsageError, Writer
from annotator_membrane.notation import AS_PHOBIUS, AS_TMHMM, kept_labels, segments, topology_string
from annotator_membrane.topology import class_of

_REGIONS = {"S": "signal", "I": "inside", "O": "outside", "P": "periplasm", "M": "TMhelix", "B": "Beta sheet"}
_PHOBIUS_KEYS = {
    "S": ("SIGNAL", ""),
    "M": ("TRANSMEM", ""),
    "I": ("DOMAIN", "CYTOPLASMIC."),
    "O": ("DOMAIN", "NON CYTOPLASMIC."),
}
_HYDROPATHY = dict(
    zip("IVLFCMAGTSWYP", (4.5, 4.2, 3.8, 2.8, 2.5, 1.9, 1.8, -0.4, -0.7, -0.8, -0.9, -1.3, -1.6), strict=True)
)  # Kyte and Doolittle 1982. The other residues are near -3.5.


class _Topologies(Writer):
    needs = "membrane"

    def render(self, result: Result, tasks: Mapping[str, Task], options: Options) -> str:
        return self.text(replace(result, id="_".join(result.id.split())), kept_labels(result))

    @abstractmethod
    def text(self, result: Result, labels: str) -> str: ...

    def expectations(self, result: Result) -> list[float]:
        if "helix_residues" not in result.attributes:
            raise UsageError(f"the format '{self.name}' needs a model with probabilities")
        return [result.attributes[key] for key in ("helix_residues", "helix_residues_in_first_60", "starts_inside")]


class TmhmmShort(_Topologies):
    name = "tmhmm-short"

    def text(self, result: Result, labels: str) -> str:
        total, first, _ = self.expectations(result)
        return (
            f"{result.id}\tlen={result.length}\tExpAA={total:.2f}\tFirst60={first:.2f}\t"
            f"PredHel={len(re.findall('M+', labels))}\tTopology={topology_string(labels.translate(AS_TMHMM))}\n"
        )


class TmhmmLong(_Topologies):
    name = "tmhmm-long"

    def text(self, result: Result, labels: str) -> str:
        total, first, inside = self.expectations(result)
        comments = [
            f"Length: {result.length}",
            f"Number of predicted TMHs:  {len(re.findall('M+', labels))}",
            f"Exp number of AAs in TMHs: {total:.5f}",
            f"Exp number, first 60 AAs:  {first:.5f}",
            f"Total prob of N-in:        {inside:.5f}",
        ]
        if labels.startswith("S"):
            comments.append("POSSIBLE N-term signal sequence")
        rows = [
            f"{result.id}\tTMHMM2.0\t{_REGIONS[label]}\t{start:6}{end:6}\n"
            for label, start, end in segments(labels.translate(AS_TMHMM))
        ]
        return "".join([*(f"# {result.id} {comment}\n" for comment in comments), *rows])


class PhobiusShort(_Topologies):
    name = "phobius-short"
    head = f"{'SEQENCE ID':30} TM SP PREDICTION\n"  # As Phobius spells it.

    def text(self, result: Result, labels: str) -> str:
        cut = len(labels) - len(labels.lstrip("S"))
        signal = "n{}-{}c{}/{}".format(*_core(result.letters()[:cut]), cut, cut + 1) if cut else ""
        helices, topology = len(re.findall("M+", labels)), topology_string(labels.translate(AS_PHOBIUS))
        return f"{result.id:30} {helices:2} {'Y' if cut else '0':>2} {signal}{topology}\n"


class PhobiusLong(_Topologies):
    name = "phobius-long"
    gives_way = True

    def text(self, result: Result, labels: str) -> str:
        rows = []
        for label, start, end in segments(labels.translate(AS_PHOBIUS)):
            rows.append((*_PHOBIUS_KEYS[label], start, end))
            if label == "S":
                first, last = _core(result.letters()[:end])
                regions = (("N", 1, first - 1), ("H", first, last), ("C", last + 1, end))
                rows += [("DOMAIN", f"{name}-REGION.", low, high) for name, low, high in regions if low <= high]
        lines = (f"FT   {key:8}{start:7}{end:7}       {note}\n" for key, note, start, end in rows)
        return "".join([f"ID   {result.id}\n", *lines, "//\n"])


def _core(signal: str) -> tuple[int, int]:
    """The h-region: the stretch with the largest sum of hydropathy, between the first residue and the last three."""
    sums = [0, *accumulate(_HYDROPATHY.get(residue, -3.5) for residue in signal[:100])]
    spans = [(start, end) for end in range(2, len(sums) - 3) for start in range(1, end)]
    start, end = max(spans, key=lambda span: sums[span[1]] - sums[span[0]], default=(0, len(signal)))
    return start + 1, end


class ThreeLines(_Topologies):
    name = "3line"
    suffixes = (".3line",)

    def text(self, result: Result, labels: str) -> str:
        return f">{result.id} | {class_of(labels)}\n{result.letters()}\n{labels}\n"


class DeepTmhmm(_Topologies):
    name = "deeptmhmm"
    head, separator = "##gff-version 3\n", "//\n"

    def text(self, result: Result, labels: str) -> str:
        return "".join(
            [
                f"# {result.id} Length: {result.length}\n",
                f"# {result.id} Number of predicted TMRs: {len(re.findall('M+|B+', labels))}\n",
                *(
                    f"{result.id}\t{_REGIONS[label]}\t{start}\t{end}\t\t\t\t\n"
                    for label, start, end in segments(labels)
                ),
            ]
        )
