"""The grammars. To add a language, write its `Grammar` in a file here and list it in `GRAMMARS`."""

from probe.reading.grammar import Grammar, Vocabulary
from probe.reading.languages import chinese, english, french, german, japanese, others, spanish

# The earlier wins a tie.
GRAMMARS = (
    english.GRAMMAR,
    german.GRAMMAR,
    spanish.GRAMMAR,
    french.GRAMMAR,
    japanese.GRAMMAR,
    chinese.GRAMMAR,
    others.ITALIAN,
    others.PORTUGUESE,
    others.DUTCH,
    others.ARABIC,
    others.UNKNOWN,
)
# An English name or a telling spelling counts for less than a function word, since "Hut" is German too.
_HINT = 0.4
# Added for an article as the first word, since "a" and "il" have other uses in other languages.
_ARTICLE = 0.5


def grammar_of(texts: list[str], words: Vocabulary) -> Grammar:
    """The grammar for a caption of these words, by their script, or else by function words and spelling."""
    whole = "".join(texts)
    if not whole.isascii():
        in_english = sum(text.isascii() and text in english.GRAMMAR.function_words for text in texts if text.isalpha())
        for grammar in GRAMMARS:
            if sum(bool(grammar.script.search(text)) for text in texts) > in_english:
                return grammar
    texts = [part for text in texts for part in text.split("-") if part[:1].isalpha()]
    unnamed = [text for text in texts if not words.is_name(text)]

    english_words = english.GRAMMAR.function_words

    def evidence(grammar: Grammar) -> float:
        known = [text for text in unnamed if text in grammar.function_words] if len(texts) > 1 else []
        score = len(known) + _ARTICLE * (bool(known) and grammar.roles.get(texts[0], ("",))[0] == "article")
        if grammar is english.GRAMMAR:
            return score + _HINT * (len(texts) - len(unnamed))
        if not known and whole.isascii():
            return 0
        hints = [
            text
            for text in unnamed
            if grammar.spelling.search(text) and not (text in grammar.function_words and text.isascii())
        ]
        all_hint = len(hints) == len(texts) - len(known) > 1 and texts[0] not in english_words
        if not english_words.issuperset(known) or (known and all_hint):
            return score + _HINT * len(hints)
        return score + _HINT * sum(not text.isascii() for text in hints)

    return max(GRAMMARS, key=evidence)


def is_preposition(verb: str, language: str) -> bool:
    """Whether a clause's verb is only the language's "on"."""
    grammar = next(each for each in GRAMMARS if each.language == language)
    return grammar.roles.get(verb, ("",))[0] == "on"
