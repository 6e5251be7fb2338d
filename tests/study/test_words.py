from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazelens.formats.tokens import token_spans
from gazelens.study.alignment import align_pieces, align_words
from gazelens.study.words import locate_answer, max_pool_to_words, split_words


def strings(text, spans):
    return [span and text[span[0] : span[1]] for span in spans]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("\ufeff Well,\u00a0it's\n(fine).", ["Well,", "it's", "(fine)."]),
        ("我们喜欢音乐。", ["我们", "喜欢", "音乐。"]),
        ("แมวกินปลา", ["แมว", "กิน", "ปลา"]),
        ("😀 «中国»", ["😀", "«中国»"]),
        ("ذهب الولد، اليوم", ["ذهب", "الولد،", "اليوم"]),
    ],
)
def test_splitting(text, words):
    assert strings(text, split_words(text)) == words


@given(st.text("ab .,中国人แมว😀\n"))
def test_words_hold_every_visible_character_once(text):
    assert "".join(strings(text, split_words(text))) == "".join(text.split())


@given(st.lists(st.tuples(st.integers(0, 10), st.integers(1, 6), st.floats(-5, 5)), max_size=8))
def test_pooling_equals_a_plain_maximum(tokens):
    words = [(0, 3), (3, 4), (4, 9), (9, 16)]
    spans = [(start, start + size) for start, size, _ in tokens]
    expected = [
        max((s for a, n, s in tokens if a < end and a + n > start), default=np.nan)
        for start, end in words
    ]
    np.testing.assert_array_equal(
        max_pool_to_words(words, spans, np.array([t[2] for t in tokens])), expected
    )


@pytest.mark.parametrize("marker", [(3, 4), (4, 4), (4, 5)], ids=["space", "empty", "overlapping"])
def test_a_lone_word_start_marker_counts_for_its_own_word_only(marker):
    scores = max_pool_to_words(
        [(0, 3), (4, 7)], [(0, 3), marker, (4, 7)], np.array([1.0, 9.0, 2.0])
    )
    assert scores.tolist() == [1, 9]


@pytest.mark.parametrize(
    ("answer", "hint", "span"),
    [("art", None, (6, 9)), ("art", 13, (14, 17)), ("ART", None, (6, 9)), ("part", None, None)],
)
def test_locating_an_answer(answer, hint, span):
    assert locate_answer("Smart art and art", answer, hint) == span


def test_ocr_words_find_their_place():
    text = "The theory of Größe and a well-known fact"
    labels = ["theory", "0f", "GroBe", "a", "well-", "known", "=======", "fact"]
    aligned = strings(text, align_words(labels, text, split_words(text)))
    assert aligned == ["theory", "of", "Größe", "a", "well-", "known", None, "fact"]


@given(st.text("abcİß ", min_size=1), st.lists(st.integers(0, 30)))
def test_pieces_cut_from_a_text_are_found_where_they_were(text, cuts):
    edges = sorted({0, len(text), *(cut for cut in cuts if cut < len(text))})
    pieces = [text[a:b] for a, b in pairwise(edges)]
    assert strings(text, align_pieces(pieces, text)) == [p.strip() or None for p in pieces]


@pytest.mark.parametrize(
    ("tokens", "expected"),
    [
        (["[CLS]", "cafe", "[UNK]", "near", "##by"], [None, "Café", "–", "near", "by"]),
        (["▁Café", "▁", "–", "▁near", "by"], ["Café", "", "–", "near", "by"]),
        (["CafÃ©", "ĠâĢĵ", "Ġnear", "by", "</s>"], ["Café", "–", "near", "by", None]),
    ],
)
def test_tokens_of_each_kind_find_their_place(tokens, expected):
    assert strings("Café – nearby", token_spans(tokens, "Café – nearby")) == expected


def test_tokens_of_another_text_are_not_forced_onto_it():
    assert token_spans(["quite", "different"], "Café – nearby") is None
