import random
import unicodedata
from dataclasses import replace

import pytest

from probe.reading.languages import GRAMMARS
from probe.reading.reader import noun_spans, read
from tests.reading.notation import reading_of

ODD = [*"\"'“”«»「」-,.!?/&()\n\t\x00\u0301\u200b\ud800ßİﬃ½㌔😀٣", "'s", "0", "2", "007", "9" * 30, "hatless"]
CONTENT = [
    "dog",
    "red",
    "riding",
    "hot dog",
    "Hut",
    "reitet",
    "perro",
    "chien",
    "狗",
    "骑马",
    "犬",
    "乗っている",
    "كلب",
]


@pytest.mark.parametrize("grammar", GRAMMARS, ids=lambda grammar: grammar.language)
def test_any_text_has_a_consistent_reading(grammar, words):
    rng = random.Random(0)
    by_role = [phrases.split(",") for phrases in grammar.words.values()] or [CONTENT]
    for _ in range(200):
        pieces = [rng.choice(rng.choice([rng.choice(by_role)] * 4 + [CONTENT] * 3 + [ODD])) for _ in range(12)]
        caption = ("" if grammar.segment else " ").join(piece.strip() for piece in pieces[: rng.randrange(13)])
        span = tuple(sorted(rng.choices(range(len(caption) + 1), k=2))) if rng.random() < 0.5 else None
        reading = read(caption, span, words)
        assert reading.caption == caption
        assert reading.span == (span or reading.span)
        assert reading.affirmed[slice(*reading.affirmed_span)] == reading.subjects[0].word, (caption, span)
        assert all(0 <= start < end <= len(caption) for start, end in noun_spans(caption, words))


def _meaning(reading):
    return reading.subjects, [replace(clause, text="") for clause in reading.clauses], reading.affirmed


@pytest.mark.parametrize(
    "typed",
    [
        [
            "dog",
            "a dog",
            "The Dog.",
            '"dog"',
            "‘dog’",
            "«dog»",
            "ＤＯＧ！",
            "[the dog]",
            '["dog"]',
            "find all dog photos",
        ],
        ["man with a hat", "Show me photos of a man with the hat, please", "A “[MAN]” WITH A 'HAT'?"],
        ["Hund", "ein Hund", "der Hund", "„Hund“", "zeig mir ein Bild von einem Hund"],
        ["un pájaro", unicodedata.normalize("NFD", "¿el [pájaro]?"), "muéstrame una foto de un pájaro"],
        ["l'éléphant", "un éléphant", "montre-moi l’éléphant", "« éléphant »"],
        ["狗", "一只狗", "“狗”", "给我看狗的照片。"],
        ["スケートボード", "ｽｹｰﾄﾎﾞｰﾄﾞ", "「スケートボード」を探して", unicodedata.normalize("NFD", "スケートボード")],
    ],
)
def test_the_way_of_typing_changes_nothing(typed, words):
    assert [_meaning(reading_of(text, words)) for text in typed] == [_meaning(reading_of(typed[0], words))] * len(typed)


def test_spans_are_in_the_caption_as_typed(words):
    caption = unicodedata.normalize("NFD", "muéstrame un pájaro sin ﬂores")
    reading = read(caption, None, words)
    assert (reading.span, reading.affirmed, reading.affirmed_span) == ((14, 21), "pájaro", (0, 6))


@pytest.mark.parametrize(
    ("caption", "affirmed", "texts"),
    [
        ("a [man] in a red shirt with no hat", "man in red shirt", ["in a red shirt", "with no hat"]),
        ("a hatless [man] and a dog", "man and dog", ["hatless", "a dog"]),
        ("a man who is not riding a horse", "man", ["not riding a horse"]),
        ("a man in a cap without a [helmet]", "helmet", []),
        ("两个没有帽子的人", "两个人", ["两个", "没有帽子"]),
    ],
)
def test_denials_leave_the_affirmed_caption(caption, affirmed, texts, words):
    reading = reading_of(caption, words)
    assert (reading.affirmed, [clause.text for clause in reading.clauses]) == (affirmed, texts)


@pytest.mark.parametrize(
    ("caption", "things"),
    [
        ("a man without a hat swings a baseball bat at a ball", ["man", "baseball bat", "ball"]),
        ("a herd of sheep by a sign that says dogs welcome", ["sheep", "sign"]),
        ("馬に乗っている帽子のない人", ["馬", "人"]),
    ],
)
def test_noun_spans_are_the_affirmed_things(caption, things, words):
    assert [caption[start:end] for start, end in noun_spans(caption, words)] == things


def test_costly_questions_are_few(words):
    read("two dogs on a sofa next to a man without a hat", None, words)
    read("un hombre sin sombrero", None, words)
    assert words.asked == []
    read(" ".join(f"a blick{n} zorps," for n in range(500)), None, words)
    assert len(words.asked) == 24
