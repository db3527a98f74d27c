"""A query's phrases, exclusions and operators, and a range of years."""

import re
from typing import NamedTuple

from annotator.plugin import DataError, UsageError
from annotator_bioner.search.terms import content_stems, words_of

LONGEST_QUERY = 10_000
_QUOTES = str.maketrans(dict.fromkeys("\u201c\u201d\u201e\u00ab\u00bb", '"'))
_TOKEN = re.compile(r'(?P<minus>(?<!\S)-(?="|[^\W\d_]|\d+-?[^\W\d_]{3}))?(?:"(?P<phrase>[^"]*)"|(?P<word>[^\s"]+))')
_FIELD = re.compile(r"\[(?:ti|tiab|title|tw|mh|majr|mesh|au|author|dp|pdat|pt|ta|all fields)\b[^\]]*\]", re.IGNORECASE)
_TRUNCATION = re.compile(r'[^\W\d_]{3}\*(?=[\s")]|\Z)')
_OPERATORS = ("AND", "OR", "NOT")
Phrase = list[str]  # Words, as `words_of` gives them.


class QueryError(DataError):
    """One query cannot be answered. A batch goes on."""


class Query(NamedTuple):
    """`words` are ranked by. A document must have each of `stems` and `required`, and none of `excluded`."""

    words: list[str]
    stems: list[str]
    required: list[Phrase]
    excluded: list[Phrase]


def parsed(text: str, needs_every_word: bool = False) -> Query:
    """What has more than one reading is refused."""
    if len(text) > LONGEST_QUERY:
        raise QueryError(f"the query has {len(text):,} characters, and the limit is {LONGEST_QUERY:,}")
    text = text.translate(_QUOTES)
    tokens = list(_TOKEN.finditer(text))
    operators = {one["word"] for one in tokens if one["word"] in _OPERATORS} if len(tokens) > 1 else set()
    _refuse_unknown(text, bool(operators))
    query, needs_every_word = Query([], [], [], []), needs_every_word or "AND" in operators
    for before, token, after in zip([None, *tokens], tokens, [*tokens[1:], None], strict=False):
        is_quoted, is_negated = token["phrase"] is not None, bool(before and before["word"] == "NOT")
        if token["word"] in operators:
            if after is None or (after["word"] in operators and (token["word"], after["word"]) != ("AND", "NOT")):
                raise QueryError(f"a word or a phrase must follow {token['word']}")
        elif not (phrase := words_of(token["phrase"] if is_quoted else token["word"])):
            continue
        elif is_negated or token["minus"]:
            if (
                is_negated
                and not is_quoted
                and after
                and after["word"] not in (None, "AND", "NOT")
                and not after["minus"]
            ):
                raise QueryError("it is not clear how many words NOT leaves out; put them in quotes, or put NOT last")
            query.excluded.append(phrase)
        else:
            query.words.extend(phrase)
            if is_quoted:
                query.required.append(phrase)
            elif needs_every_word:
                _require(query, token["word"], phrase)
    if "OR" in operators and (query.required or query.stems):
        raise QueryError("OR goes neither with AND, nor with a phrase, nor with 'count'; ask each question alone")
    return query


def _require(query: Query, word: str, parts: Phrase) -> None:
    """A word counts by its stem, unless it has parts or a number. The A of "vitamin A" goes with the word before it."""
    if len(word) == 1 and word.isupper() and len(query.words) > 1:
        query.required.append(query.words[-2:])
    elif len(parts := [one for one in parts if one != "s"]) == 1 and parts[0].isalpha():
        query.stems.extend(content_stems(parts))
    elif parts:
        query.required.append(parts)


def _refuse_unknown(text: str, has_operators: bool) -> None:
    has_groups = has_operators and re.search(r"[()]", re.sub(r'"[^"]*"|\S\([^\s()]*\)', "", text))
    if has_groups or re.search(r"(?<!\S)(AND|OR|NOT|-)\((?![-+\d])", text):
        raise QueryError("brackets do not group AND, OR and NOT; write the query without them")
    if found := _FIELD.search(text):
        raise QueryError(f"PubMed's field tags such as {found[0]} are not known; see --entity, --type and --year")
    if _TRUNCATION.search(text):
        raise QueryError("a star does not truncate; a word finds its other forms by itself")
    if text.count('"') % 2 and re.search(r'(?<!\S)"\w', text):
        raise QueryError("a quote is not closed")


def years_of(given: str | int | tuple[int | None, int | None]) -> tuple[int, int]:
    """The first and the last."""
    text = "-".join(str(one or "") for one in given) if isinstance(given, tuple) else str(given)
    found = re.fullmatch(r"\s*(\d{4})?\s*(-|\u2013|:|\.\.)?\s*(\d{4})?\s*", text)
    if not found or not (found[1] or found[3]) or (found[3] and not found[2]):
        raise UsageError(f"--year takes a year or a range, as in 2020, 2015-2020, 2015- or -2020; not '{text[:80]}'")
    first, last = int(found[1] or 1), int(found[3] or (9999 if found[2] else found[1]))
    if first > last:
        raise UsageError(f"--year {text} ends before it starts")
    return max(first, 1), last
