import pytest

NAMES = """apple, ball, baseball, baseball bat, bat, beach, bear, bed, bench, bike, bottle, bowl, boy, building, bus,
cake, can, cap, car, cat, cell phone, chair, child, children, cup, dog, drink, elephant, fork, girl, glass, glasses,
hand, hat, helmet, horse, hot dog, hut, jacket, kite, laptop, man, men, motorcycle, orange, people, person, picture,
pizza, plate, rex, scarf, scissors, sheep, shirt, sign, skateboard, ski, sofa, stop sign, swing, table, teddy bear,
tie, train, tree, umbrella, van, wall, watch, wine, wine glass, wine glasses, woman, worker, zebra"""
OTHER_THINGS = "guy rider player top field mann frau hund hunde junge katze hut helm hemd pferd sombrero chapeau"


class Words:
    """A small vocabulary, which notes each costly question."""

    def __init__(self):
        names = {name.strip() for name in NAMES.split(",")}
        self.names = names | {name + "s" for name in names}
        self.asked = []

    def is_name(self, text):
        return text in self.names

    def thingness(self, word, language):
        self.asked.append(word)
        return 0.9 if word in OTHER_THINGS.split() else 0.1


@pytest.fixture
def words():
    return Words()
