"""Other names that a mention may stand for, where a vocabulary lacks its own."""

import re
from collections.abc import Iterator, Sequence

from annotator_bioner.linking.spelling import key_of, plain, words_of

MOST_REWORDED = 12  # Words.
FEWEST_LETTERS = 5  # A shorter key with another ending is more often another word.


def _synonyms(*groups: str) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for group in groups:
        for word in (words := list(map(plain, group.split()))):
            found.setdefault(word, []).extend(other for other in words if other != word)
    return found


_SYNONYMS = {
    "Disease": _synonyms(
        "neoplasm cancer tumor carcinoma malignancy carcinogenesis",
        "disease disorder dysfunction injury damage toxicity abnormality defect impairment lesion syndrome",
        "deficiency deficient insufficiency deficit failure",
        "infection infected",
        "kidney renal", "liver hepatic", "heart cardiac myocardial", "lung pulmonary", "stomach gastric",
        "brain cerebral", "skin cutaneous", "eye ocular", "colon colonic", "ovary ovarian", "prostate prostatic",
        "muscle muscular", "nerve neuronal neurological neurologic", "breast mammary", "bleeding hemorrhage",
    ),
    "Gene": _synonyms(
        "i 1", "ii 2", "iii 3", "iv 4", "alpha a", "beta b", "gamma g", "delta d", "receptor r", "mirna mir microrna"
    ),
}  # fmt: skip
# Words that add nothing to a name of the type.
_EMPTY = {
    "Gene": "gene protein human mouse murine rat subunit isoform type mrna family member p phospho",
    "Disease": "the symptom type like phenotype",
    "Chemical": "hydrochloride hcl sodium sulfate acetate ion salt agent drug compound l d dl",
    "Species": "sp spp strain virus",
    "CellLine": "cell line",
}
_ADDED = {
    "Disease": "disease syndrome infection",
    "Chemical": "agent acid hydrochloride sodium chloride citrate fumarate mesylate sulfate acetate maleate bromide",
}
# Without their qualifier these say too little.
_GENERAL = "disease disorder syndrome deficiency injury malformation abnormality poisoning defect failure damage lesion"
_BRACKETED = re.compile(r"(?<!\d) \([^()]*\)")
_ELEMENTS = {
    "Ag": "silver", "Al": "aluminum", "As": "arsenic", "Au": "gold", "Ca": "calcium", "Cd": "cadmium", "Co": "cobalt",
    "Cr": "chromium", "Cu": "copper", "Fe": "iron", "Hg": "mercury", "Li": "lithium", "Mg": "magnesium",
    "Mn": "manganese", "Mo": "molybdenum", "Na": "sodium", "Ni": "nickel", "Pb": "lead", "Pd": "palladium",
    "Pt": "platinum", "Sb": "antimony", "Se": "selenium", "Si": "silicon", "Ti": "titanium", "Zn": "zinc",
}  # fmt: skip
_ENDINGS = {
    "Disease": (
        ("ic", "ia"), ("ic", "y"), ("ic", "is"), ("tic", "sis"), ("ive", "ion"), ("ic", ""), ("ous", "y"), ("e", "ity"),
        ("ic", "ism"), ("ory", "ion"), ("al", ""), ("ic", "icity"), ("ed", "ion"),
    ),
    "Chemical": (("ate", "icacid"), ("", "e"), ("e", "")),
}  # fmt: skip


def near_keys(type_: str, mention: str) -> Iterator[str]:
    """The mention's own key, and then ever more distant ones, each once. Most often only the first is asked for."""
    given = set[str]()
    for key in _near_keys(type_, mention):
        if key not in given:
            given.add(key)
            yield key


def _near_keys(type_: str, mention: str) -> Iterator[str]:
    yield key_of(_ELEMENTS.get(re.sub(r"\d?\+$", "", mention), mention) if type_ == "Chemical" else mention)
    spelled = words_of(_BRACKETED.sub("", mention))
    words = list(filter(None, map(plain, spelled)))
    if not words or len(words) > MOST_REWORDED or (type_ == "Gene" and re.search(r"/-?\d", mention)):
        return
    if type_ == "Gene" and len(words[0]) > 3 and spelled[0][0] in "hmrp" and spelled[0][1].isupper():
        words[0] = words[0][1:]  # As in hTERT and pSTAT3.
    if type_ == "Gene":  # As in HIF-1a.
        words = [part for word in words for part in re.split(r"(?<=\d)(?=[a-z]$)|(?<=[a-z])(?=\d)", word)]
    if type_ == "Disease" and "of" in words:
        at = words.index("of")
        words = [*words[at + 1 :], *words[:at]]
    empty = _EMPTY.get(type_, "").split()
    for own in dict.fromkeys((tuple(words), tuple(one for one in words if one not in empty))):
        yield from _reworded(type_, own)
    words = [one for one in words if one not in empty]
    if type_ == "Disease":  # A disease with a qualifier is still that disease.
        for first in range(1, words.index("non") + 1 if "non" in words else len(words)):
            if first + 1 < len(words) or words[first] not in _GENERAL.split():
                yield from _reworded(type_, words[first:])
    if type_ == "Species" and not {"phage", "bacteriophage", "virus"} & set(spelled):  # So is a species with a strain.
        yield from ("".join(words[:last]) for last in range(len(words) - 1, 1, -1))


def _reworded(type_: str, words: Sequence[str]) -> Iterator[str]:
    if not (key := "".join(words)):
        return
    yield key
    is_long = len(key) >= FEWEST_LETTERS
    for old, new in _ENDINGS.get(type_, ()) if is_long else ():
        if key.endswith(old):
            yield key.removesuffix(old) + new
    synonyms = _SYNONYMS.get(type_, {})
    choices = [[word, *synonyms.get(word, ())] for word in words]
    for at, (_, *others) in enumerate(choices if len(words) > 1 else ()):
        for other in others:
            changed = [*words[:at], other, *words[at + 1 :]]
            yield from ("".join([*changed[:-1], last]) for last in (choices[-1] if at < len(words) - 1 else [other]))
    yield from (key + word for word in _ADDED.get(type_, "").split() if is_long)
