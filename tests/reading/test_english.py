import pytest

from tests.reading.notation import reading_of, summary

READINGS = {
    "a [worker] without a helmet": "worker; not with helmet",
    "a [man] in a red shirt with no hat": "man; inside shirt(red); not with hat",
    "a [person] and no tie": "person; not with tie",
    "a [dog] and a cat": "dog; with cat",
    "he swings a bat": "bat; +swings",
    "show me photos of trains": "trains",
    "dog or cat": "dog/cat",
    "a hot [dog]": "hot dog",
    "a [teddy] bear": "teddy bear",
    "[the dog]": "dog",
    "[white cat]": "cat(white)",
    "an orange and white cat": "cat(orange,white)",
    "smiling": "smiling",
    "a herd of sheep": "sheep",
    "[glasses] of wine": "glasses; +wine",
    "a man who isn't wearing any helmet": "man; not with 'wearing' helmet",
    "a hatless man": "man; not with hat",
    "worker -helmet": "worker; not with helmet",
    "a man with neither a hat nor a tie": "man; not with hat/tie",
    "a man without a hat, a cap or a helmet": "man; not with hat/cap/helmet",
    "a man with a hat but no tie": "man; with hat; not with tie",
    "a single [dog]": "dog; number 1..1",
    "a dog alone": "dog; number 1..1",
    "at least three people": "people; number 3..",
    "up to 4 cars": "cars; number ..4",
    "two or more dogs": "dogs; number 2..",
    "a pair of scissors": "scissors",
    "a pair of zebras": "zebras; number 2..2",
    "a man with two dogs": "man; with 2..2 dogs",
    "a [cup] to the left of a laptop": "cup; left_of laptop",
    "a cup above a [laptop]": "laptop; below cup",
    "a dog in the top right corner of the photo": "dog; place top; place right",
    "the largest dog": "dog; extreme largest",
    "a [person] sitting on a bench": "person; verb 'sitting on' bench",
    "a man riding a [horse]": "horse; verb 'riding' by man",
    "a horse ridden by a man": "horse; verb 'ridden' by man",
    "a man not riding a horse": "man; not verb 'riding' horse",
    "person not holding anything": "person; not verb 'holding'",
    "a dog running": "dog; +running",
    "a car that is not red": "car; not verb 'red'",
    "a car that is red": "car(red)",
    "a man without a [hat]": "hat; ?without a hat",
    "third motorcycle from the left": "motorcycle; ?third; ?from the left",
    "a dog behind a cake": "dog; with cake; ?behind a cake",
    "a sign that says no parking": "sign; ?says no parking",
    "a dog next to a man without a hat": "dog; near man; ?without a hat",
    "a man standing next to an elephant": "man; near elephant; +standing",
}


@pytest.mark.parametrize(("caption", "expected"), READINGS.items())
def test_reading(caption, expected, words):
    reading = reading_of(caption, words)
    assert (reading.language, summary(reading)) == ("en", expected)
