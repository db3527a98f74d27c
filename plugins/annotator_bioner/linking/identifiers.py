"""Identifiers as corpora write them, and as we do."""

import re

from annotator.plugin import Feature

# By type: what an identifier looks like, and how we write it.
_FORMS = {
    "Gene": {r"(?:NCBI ?Gene:)?(\d+)(?:\(Tax:\d+\))?": "NCBIGene:{}"},
    "Species": {r"\*?(?:NCBITaxon:|NCBI:txid)?(\d+)": "NCBITaxon:{}"},
    "Disease": {r"(?:MESH:)?([CD]\d+)": "MESH:{}", r"(?:OMIM:)?(\d{6})": "OMIM:{}"},
    "Chemical": {r"(?:MESH:)?([CD]\d+)": "MESH:{}"},
    "CellLine": {r"(?:Cellosaurus:)?CVCL[_:](\w+)": "Cellosaurus:CVCL_{}"},
    "Variant": {r"(?:dbSNP:)?(?:rs|RS#:)(\d+)": "dbSNP:rs{}"},
}
_NONE = ("", "-", "-1", "none")


def identifier_of(feature: Feature) -> str:
    return str((feature.attributes or {}).get("identifier") or "")


def standard_identifiers(type_: str, text: str) -> str:
    """Joined by commas. One of another form, such as a user's own, stays as it is."""
    if type_ == "Variant":  # tmVar lists a normal form with bars in it, and then all that it knows of the variant.
        first, *facts = text.split(";")
        given = [next((one for one in facts if one.startswith("RS#:")), first)]
    else:
        given = re.split("[,;|+]", text)
    found = (_standard(type_, one.strip()) for one in given if one.strip().lower() not in _NONE)
    return ",".join(dict.fromkeys(found))


def possible_identifiers(given: str) -> list[str]:
    """As it is, and as we would write it for each type."""
    return [given, *(_standard(type_, given) for type_ in _FORMS)]


def _standard(type_: str, given: str) -> str:
    for pattern, form in _FORMS.get(type_, {}).items():
        if found := re.fullmatch(pattern, given, re.IGNORECASE):
            return form.format(found[1].upper())
    return given
