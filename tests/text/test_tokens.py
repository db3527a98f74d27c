import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotator import Record
from annotator_bioner.abbreviations import definitions
from annotator_bioner.hashing import Numbering, Phrases
from annotator_bioner.tokens import LONGEST_SENTENCE, tokenise

quick = settings(max_examples=60, deadline=None, derandomize=True)


def sentences(text):
    tokens = tokenise([Record("", text)])
    return [text[tokens.starts[a] : tokens.ends[b - 1]] for a, b in zip(tokens.bounds, tokens.bounds[1:], strict=False)]


@quick
@given(st.lists(st.text("ab1A .-(\n\u03b2\u00a0\U0001d6fc\u2013", max_size=30), max_size=4))
def test_tokens_are_those_of_a_regular_expression(texts):
    tokens = tokenise([Record("", text) for text in texts])
    expected = [(index, *one.span()) for index, text in enumerate(texts) for one in re.finditer(r"\w+|\S", text)]
    assert list(zip(tokens.record, tokens.starts, tokens.ends, strict=True)) == expected
    assert (np.diff(tokens.bounds) > 0).all()
    assert (tokens.owners[tokens.sentence] == tokens.record).all()


@pytest.mark.parametrize(
    "parts",
    [
        ["E. coli grew by 2.5 mm.", "p53 did not."],
        ["Smith et al. (2001) used two drugs, e.g. AZT.", "Why?", "See Fig. 2 for that."],
        ["A line that is\nwrapped goes on.", "The next one starts."],
    ],
)
def test_sentences(parts):
    assert sentences(" ".join(parts)) == parts


def test_an_endless_sentence_is_cut():
    assert [len(one.split()) for one in sentences("word " * (LONGEST_SENTENCE + 7))] == [LONGEST_SENTENCE, 7]


def test_greek_letters_and_dashes_read_as_the_corpora_spell_them():
    typeset, plain = (tokenise([Record("", text)]).lower for text in ("TNF\u2010\u03b1", "tnf-alpha"))
    assert typeset.tolist() == plain.tolist()


def test_abbreviations():
    text = "We gave tumour necrosis factor (TNF) to mice (n = 4) with heat shock protein 70 (Hsp70; see below)."
    found = [(text[a:b], text[c:d]) for a, b, c, d in definitions(text)]
    assert found == [("TNF", "tumour necrosis factor"), ("Hsp70", "heat shock protein 70")]


@quick
@given(st.lists(st.integers(0, 9)), st.lists(st.integers(0, 12)))
def test_numbering_is_a_dict(keys, asked):
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    assert Numbering(np.array(keys, int))[np.array(asked, int)].tolist() == [numbers.get(key, -1) for key in asked]


@quick
@given(st.lists(st.text("abc", min_size=1, max_size=3), min_size=1, max_size=5), st.text("abc", max_size=20))
def test_phrases_match_leftmost_longest(phrases, text):
    def keys(letters):
        return np.array(list(map(ord, letters)), int)

    ends = np.cumsum(list(map(len, phrases)))
    found = Phrases(keys("".join(phrases)), np.append(0, ends[:-1]), ends).find(keys(text), np.array([0, len(text)]))
    matches = re.finditer("|".join(sorted(phrases, key=len, reverse=True)), text)
    assert found.T.tolist() == [[*one.span(), phrases.index(one[0])] for one in matches]
