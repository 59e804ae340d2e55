import pytest

from service.search.dates import checked_date, first_moment, last_moment
from store.errors import InvalidInputError
from wordpatch import Engine


@pytest.mark.parametrize(
    ("caption", "word", "picked"),
    [
        ("dog on a couch", "dog", "guessed"),
        ("a photo of an orange cat near a bus", "cat", "guessed"),
        ("two Hot Dogs", "Hot Dogs", "guessed"),
        ("she is quietly smiling at them", "smiling", "guessed"),
        ("kite", "kite", "guessed"),
        ("dog on a [couch]", "couch", "brackets"),
    ],
)
def test_one_rule_picks_the_word_and_the_answer_says_which(trained_template, caption, word, picked):
    with Engine(trained_template) as engine:
        answer = engine.search(caption)
        read = answer.query
        assert (read.word, read.picked, read.caption[slice(*read.span)]) == (word, picked, word)
        assert answer.patches == engine.search(read.caption, span=read.span).patches


@pytest.mark.parametrize(("caption", "options"), [("  ", {}), ("a [cat] a [dog]", {}), ("a [cat]", {"occurrence": 1})])
def test_a_query_without_one_word_is_refused(trained_template, caption, options):
    with Engine(trained_template) as engine, pytest.raises(InvalidInputError):
        engine.search(caption, **options)


def test_a_date_covers_its_whole_year_month_or_day():
    assert (
        first_moment("2024-02") <= "2024-02-01T00:00:00" < "2024-02-29T23:59:59" <= last_moment("2024-02") < "2024-03"
    )
    assert last_moment(checked_date("2024-07-01 18:30")) == "2024-07-01T18:30:59"
    for text in ("2024-13", "2023-02-29", "01/02/2024", "24"):
        with pytest.raises(ValueError, match="such as 2024"):
            checked_date(text)
