"""Settles the roles that depend on a word's neighbours: requests, groups, sides and numbers."""

from dataclasses import replace

from probe.reading.grammar import Grammar, Vocabulary
from probe.reading.tokens import Token, joined

_EDGE = Token("", 0, 0, "edge")
_OPENING = ("request", "determiner", "filler", "comma", "be")
_SIDES = ("side", "place", "part", "extreme")
# After an article these are content: "a no parking sign", "a missing tooth", "une porte".
_ALSO_CONTENT = ("no", "not", "wear", "without", "with", "says", "beyond")
_LEADS_TO_SIDE = ("on", "inside", "preposition")


def token_at(tokens: list[Token], at: int) -> Token:
    return tokens[at] if 0 <= at < len(tokens) else _EDGE


def without_request(tokens: list[Token], grammar: Grammar, words: Vocabulary) -> list[Token]:
    """Drops "show me photos of" and its like from both ends, if any content is left."""
    start, stop = 0, len(tokens)
    while start < stop:
        role, after = tokens[start].role, token_at(tokens, start + 1)
        if role == "photo" and not grammar.segment and _introduces(tokens, start + 1):
            start += 2
        elif (
            (role == "photo" and not grammar.segment and (after.role == "without" or after.value == "of"))
            or role in _OPENING
            or (role == "article" and after.role == "photo" and _introduces(tokens, start + 2))
        ):
            start += 1
        else:
            break
    while stop > start:
        role, before = tokens[stop - 1].role, token_at(tokens, stop - 2)
        if grammar.segment:
            dropped = role in ("request", "photo") or (stop < len(tokens) and role in ("of", "preposition", "topic"))
            dropped |= role == "article" and stop < len(tokens)
        else:
            dropped = role == "photo" and stop - start == 2 and words.is_name(before.text)
            dropped |= role == "request" and (before.role == "comma" or start > 0 or tokens[stop - 1].text == "please")
        if not dropped and role != "comma":
            break
        stop -= 1
    kept = tokens[start:stop]
    lost = any(token.marked and token.role == "word" for token in tokens[:start] + tokens[stop:])
    return kept if kept and not lost else [token for token in tokens if token.role != "comma"]


def _introduces(tokens: list[Token], at: int) -> bool:
    return token_at(tokens, at).role in ("of", "by", "with", "relative", "request")


def settled(tokens: list[Token], grammar: Grammar) -> list[Token]:
    """Leaves no `request`, `part`, `photo` or bound. A side becomes a `place`, a relation, or a content word.

    It becomes a `spot` if it may be a part of a thing, as in "a cake with a candle in the middle".
    """
    found: list[Token] = []
    tokens, at = _numbers(tokens), 0
    while at < len(tokens):
        token = tokens[at]
        if not grammar.segment and (stop := _side(tokens, at, found, grammar) or _owned_side(tokens, at, found)):
            at = stop
        elif token.role in ("on", "inside") and not grammar.segment and (stop := _photo_end(tokens, at + 1)):
            found.append(joined(tokens[at:stop], "filler"))
            at = stop
        else:
            role = _role_between(found[-8:], token, token_at(tokens, at + 1), grammar)
            if role == "word" and token.role != "word":
                token.value = token.role
            token.role = role
            found.append(token)
            at += 1
    return found


def _role_between(earlier: list[Token], token: Token, after: Token, grammar: Grammar) -> str:
    role, before = token.role, token_at(earlier, len(earlier) - 1)
    if role in ("group", "photo", "part"):
        is_measure = after.role in (("by", "word") if grammar.capital_nouns and role != "part" else ("of",))
        return "group" if is_measure and not grammar.segment else "word"
    if role == "request":
        return "word"
    if grammar.segment:
        return role
    if role == "size" or (role in _ALSO_CONTENT and before.role in ("article", "owner") and " " not in token.text):
        return "word"
    if role == "side" and after.role in ("near", "above", "below", "beyond") and before.value != "one":
        return "filler" if token.value == "right" else "word"
    if role == "side" and (
        after.role not in ("word", "size") or before.role in ("word", "owner", "number", "of") or before.value == "one"
    ):
        return "word"
    if role == "nor" and token.value and not any(each.role in ("nor", "no", "without") for each in earlier):
        return "filler"
    return role


def _photo_end(tokens: list[Token], at: int) -> int:
    """Where "the photo" ends, if that starts here, or else 0."""
    first = token_at(tokens, at)
    at += first.role == "determiner" or (first.role == "article" and first.value != "one")
    return at + 1 if token_at(tokens, at).role == "photo" and token_at(tokens, at + 1).role != "word" else 0


def _side(tokens: list[Token], at: int, found: list[Token], grammar: Grammar) -> int:
    """Reads "on the left side of", "in the top right corner" and the like into `found`. Gives their end, or 0."""
    if tokens[at].role not in _SIDES:
        return 0
    stop = at
    while stop < at + 5 and token_at(tokens, stop).role in _SIDES:
        stop += 1
    sides = [side for token in tokens[at:stop] if token.role in ("side", "place") for side in token.value.split()]
    across = next((side for side in sides if side in ("left", "right")), "")
    extreme = next((token.value for token in tokens[at:stop] if token.role == "extreme"), "")
    article = token_at(found, len(found) - 1)
    lead = len(found) - (article.role == "article")
    is_led = token_at(found, lead - 1).role in _LEADS_TO_SIDE or token_at(found, lead - 1).text in grammar.joiners
    lead -= is_led and lead > 0
    before, after = token_at(found, lead - 1), token_at(tokens, stop)
    is_adverb = any(token.role == "place" for token in tokens[at:stop])
    has_of = after.role == "of" or after.value == "of" or (is_adverb and after.role in ("by", "near"))
    photo = _photo_end(tokens, stop + 1) if has_of or after.role in ("inside", "on") else 0
    is_last = after.role not in ("word", "size") or tokens[stop - 1].role in ("part", "place")
    is_last |= is_led and bool(grammar.participle.search(after.text))
    if extreme and is_last and (photo or is_led):
        role, value, stop = "extreme", extreme, photo or stop
    elif not sides or extreme or article.value == "one" or (after.role == "owner" and not is_adverb):
        return 0
    elif has_of and not photo and (is_led or across or is_adverb):
        role, value = f"{across}_of" if across else "inside" if sides == ["middle"] else "on", ""
        stop += 1
    elif is_last and (is_led or is_adverb or photo or (across and after.role == "edge" and len(found) < 4)):
        # "stares to the left" and "from top to bottom" are directions.
        follows_verb = token_at(found, lead - 2).role in ("word", "be") and any(
            pattern.search(before.text) for pattern in (grammar.participle, grammar.past, grammar.finite)
        )
        is_towards = token_at(found, lead).role in ("preposition", "edge") and not grammar.joiners and not is_adverb
        is_direction = is_towards and (follows_verb or not across)
        role = "unchecked" if is_direction else "place" if across or photo else "spot"
        value, stop = " ".join(sides), photo or stop
    else:
        return 0
    found[lead:] = [joined([*found[lead:], *tokens[at:stop]], role, value)]
    return stop


def _owned_side(tokens: list[Token], at: int, found: list[Token]) -> int:
    """Reads "on its left" and "to the laptop's left" into `found`. Gives their end, or 0."""
    if tokens[at].role not in ("on", "preposition"):
        return 0
    place = at + 1 + (token_at(tokens, at + 1).role == "article")
    owner, side = token_at(tokens, place), token_at(tokens, place + 1)
    stop = place + 2 + (token_at(tokens, place + 2).role == "part")
    if side.role != "side" or side.value not in ("left", "right") or token_at(tokens, stop).role in ("word", "size"):
        return 0
    if owner.role == "owner":
        found.append(joined(tokens[at:stop], f"{side.value}_of"))
    elif owner.text.endswith("'s"):
        relation = replace(tokens[at], text=f"{side.value} of", role=f"{side.value}_of")
        found += [relation, replace(owner, text=owner.text[:-2], end=owner.end - 2)]
    else:
        return 0
    return stop


def _numbers(tokens: list[Token]) -> list[Token]:
    """Joins a number with its bound, or with the other end of its range."""
    found: list[Token] = []
    for token in tokens:
        last, before = token_at(found, len(found) - 1), token_at(found, len(found) - 2)
        is_between = last.role == "and" and token_at(found, len(found) - 3).role == "beyond"
        if token.role == "number" and before.role == "number" and (is_between or last.role in ("or", "preposition")):
            if is_between:
                before = joined([found.pop(-3), before], "number", before.value)
            found[-2:] = [
                joined([before, last, token], "number", f"{before.value.split()[0]} {token.value.split()[-1]}")
            ]
        elif {token.role, last.role} in ({"number", "least"}, {"number", "most"}):
            number, bound = (token, last) if token.role == "number" else (last, token)
            count = int(number.value.split()[0]) + int(bound.value)
            found[-1] = joined([last, token], "number", f"{count}" if bound.role == "least" else f"0 {count}")
        else:
            found.append(token)
    for token in found:
        if token.role in ("least", "most"):
            token.role = "preposition"
    return found
