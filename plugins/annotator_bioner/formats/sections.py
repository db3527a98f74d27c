"""The sections of an article, under the same names in every format."""

import re

from annotator.plugin import Record, Section

# By name, what a heading, a `sec-type` of JATS or a `section_type` of BioC has in it. The first that fits counts.
_SIGNS = {
    "title": r"^title$|^front$",
    "abstract": r"^abstract",
    "figure": r"^fig$",
    "table": r"^table$",
    "references": r"^ref(erences)?$",
    "supplement": r"suppl|supporting information|appendix|additional file",
    "acknowledgements": r"acknowledg|^ack(_fund)?$|funding",
    "introduction": r"intro|background",
    "results": r"result|findings",
    "methods": r"method|material|experimental|procedures",
    "discussion": r"discuss",
    "conclusions": r"concl",
    "case": r"^case",
}


def section_name(*signs: str) -> str:
    fitting = (name for sign in signs for name, pattern in _SIGNS.items() if re.search(pattern, sign.lower()))
    return next(fitting, "other")


def add_section(record: Record, section: Section) -> None:
    """Passages in a row with one name and heading are one section."""
    last = record.sections[-1] if record.sections else None
    if last and (last.name, last.heading) == (section.name, section.heading):
        last.end = section.end
    else:
        record.sections.append(section)
