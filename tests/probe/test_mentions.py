import pytest

from probe.text.mentions import Mention, locate, unbracket
from probe.text.modifiers import described, specified
from probe.text.naming import Names
from store.errors import InvalidInputError


@pytest.mark.parametrize(
    ("caption", "word", "occurrence", "span"),
    [
        ("he swings a bat", "bat", None, (12, 15)),
        ("a batter's BAT.", "bat", None, (11, 14)),
        ("a cat and a Cat", "cat", 2, (12, 15)),
        ("a hot\n  dog", "Hot Dog", None, (2, 11)),
        ("🐈 İ cat", "cat", None, (4, 7)),
        ("die STRASSE", "Straße", None, (4, 11)),
        ("un cafe\u0301 noir", "café", None, (3, 8)),
        ("一只黑猫在睡觉", "猫", None, (3, 4)),
        ("c++ (a.b)", "a.b", None, (5, 8)),
    ],
)
def test_a_word_is_found_whole_in_any_case(caption, word, occurrence, span):
    assert locate(caption, word, occurrence).span == span


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"word": "bat"}, "not a whole word"),
        ({"word": "cafe"}, "not a whole word"),
        ({"word": "a", "occurrence": 2}, "occurs 1 time"),
        ({"word": " "}, "which word"),
        ({}, "which word"),
        ({"span": (3, 99)}, "not inside"),
        ({"span": (1, 2)}, "white space"),
        ({"span": (0, 1), "word": "a"}, "not both"),
    ],
)
def test_mistakes_name_their_cause(arguments, message):
    with pytest.raises(InvalidInputError, match=message):
        locate("a batter cafe\u0301", **arguments)


def test_brackets():
    assert unbracket("he swings a [baseball bat].") == Mention("he swings a baseball bat.", (12, 24))
    assert unbracket(" bat ") is None
    assert unbracket("he swings a bat") is None
    for text in ("a [bat] and a [ball]", "a [] bat", "a [ ] bat"):
        with pytest.raises(InvalidInputError):
            unbracket(text)


def test_names_are_found_in_scripts_without_spaces():
    found = Names(["狗", "汽车", "车", "USB线"]).find("照片里狗在汽车和USB线旁边")
    assert [(mention.span, name) for mention, name in found] == [((3, 4), "狗"), ((5, 7), "汽车"), ((8, 12), "USB线")]


def test_names_handle_phrases_plurals_and_case():
    names = Names(["dog", "hot dog", "glass", "glasses", "person", "knife", "puppy", "woman", "t-shirt", "Bus"])
    caption = (
        "Two WOMEN in T shirts and glasses sell hot-dogs to people; it is hot. Dogs, puppies, knives, buses, dogma"
    )
    assert [(mention.word, name) for mention, name in names.find(caption)] == [
        ("WOMEN", "woman"),
        ("T shirts", "t-shirt"),
        ("glasses", "glasses"),
        ("hot-dogs", "hot dog"),
        ("people", "person"),
        ("Dogs", "dog"),
        ("puppies", "puppy"),
        ("knives", "knife"),
        ("buses", "Bus"),
    ]


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("a Black [cat] asleep", "Black cat"),
        ("a black and white [cat]", "black and white cat"),
        ("a red double decker [bus]", "red double decker bus"),
        ("a red, white [kite]", "red, white kite"),
        ("a red bus near a [car]", None),
        ("a red bus and [car]", None),
        ("the sky is blue. [Birds] fly", None),
        ("a black dog chasing [sheep]", None),
    ],
)
def test_only_words_that_describe_the_noun_go_with_it(text, phrase):
    assert described(unbracket(text)) == phrase


@pytest.mark.parametrize(
    ("text", "prompt"),
    [
        ("two [glasses] of red wine", "wine glasses"),
        ("a computer [mouse]", "computer mouse"),
        ("the [trunk] of a tree", "tree trunk"),
        ("a man wearing [glasses]", "glasses"),
        ("she wears [glasses]", "glasses"),
        ("[bat]", "bat"),
        ("a [bowl] of fruit", "bowl"),
    ],
)
def test_a_homonym_is_specified_by_its_neighbours(text, prompt):
    assert specified(unbracket(text)) == prompt
