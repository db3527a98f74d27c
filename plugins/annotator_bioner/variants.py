"""The notation of sequence variants."""

import re
from functools import lru_cache

_THREE = "ala cys asp glu phe gly his ile lys leu met asn pro gln arg ser thr val trp tyr ter"
_FULL = (
    "alanine cysteine aspartate glutamate phenylalanine glycine histidine isoleucine lysine leucine methionine "
    "asparagine proline glutamine arginine serine threonine valine tryptophan tyrosine"
)
_ONE = "ACDEFGHIKLMNPQRSTVWYX"
_LETTER_OF = dict(zip(_THREE.split(), _ONE, strict=True)) | {"stop": "X", "*": "X"}
_RESIDUE, _CODE = f"(?i:{_THREE.replace(' ', '|')}|stop)", f"[{_ONE}]"
_CHANGE = "(?i:del|ins|dup|fs|delta)"
# The first that fits all of a word is its class. Model files store these numbers, so add only at the end.
_CLASSES = (
    r"[rR][sS]\d{3,}",
    r"[cg]?[ACGT]\d+[ACGT]",
    rf"p?{_CODE}\d{{2,}}{_CODE}",
    rf"p?{_CODE}\d{_CODE}",
    rf"p?{_RESIDUE}\d+({_RESIDUE}|{_CODE})|p?{_CODE}\d+{_RESIDUE}",
    rf"\w*\d{_CODE}?{_RESIDUE}?{_CHANGE}\w*|{_CHANGE}[ACGT\d]+\w*|{_CHANGE}{_CODE}\d+",
    rf"p?{_RESIDUE}\d+|\d+{_RESIDUE}+",
    r"c?\d{2,}[ACGT]{1,2}",
    rf"p?{_CODE}\d{{2,}}",
    r"IVS\d*\w*",
    r"[ACGT]",
    r"[ACGT]{2,}",
    _RESIDUE,
    rf"(?i:{_FULL.replace(' ', '|')}|aspartic|glutamic)",
    r"(?i:adenine|cytosine|guanine|thymine|thymidine)",
    rf"{_CHANGE}|(?:deletion|insertion|duplication)s?",
    r"(?i:bp|kb|mb|nt|base|nucleotides?|codons?|positions?|residues?)",
    r"[cgpmr]",
)
_CLASS = re.compile("|".join(f"(?P<c{number}>{one})" for number, one in enumerate(_CLASSES, 1)))
_SUBSTITUTION = re.compile(rf"(?:p\.? ?)?\(?({_RESIDUE}|{_CODE})[ (]?(\d+)[ )]?(?:-*>)? ?({_RESIDUE}|{_CODE}|\*)\)?")


@lru_cache(1 << 16)
def variant_class(word: str) -> int:
    """Which part of a variant's notation the word could be, or 0."""
    found = _CLASS.fullmatch(word) if len(word) < 40 else None
    return int((found.lastgroup or "")[1:]) if found else 0


def short_form(mention: str) -> str:
    """p.Val600Glu is V600E. Any other notation only loses its blanks and the length of its arrow."""
    if found := _SUBSTITUTION.fullmatch(mention):
        return "".join(_LETTER_OF.get(part.lower(), part) for part in found.groups())
    return re.sub(r"\s|-+(?=>)", "", mention)
