"""Giving captions to the photos that they name. A name that could mean two photos gets neither."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from indexer.captions.names import COCO_DISTANCE, NameIndex, split_name
from store import Collection, Photo, StoredPhoto, Writer
from store.errors import InvalidInputError, NotFoundError, NotReadyError
from store.records import coco_id

Captions = Mapping[str, Sequence[str]]
_Address = tuple[str, str]
_EXAMPLES = 3
_AMBIGUITY_CURE = "Give each name its folder, or choose a root with --root."


@dataclass(frozen=True)
class Matches:
    """`unmatched` includes the `ambiguous` names."""

    matched: list[tuple[StoredPhoto, list[str]]]
    unmatched: list[str]
    ambiguous: list[str]


@dataclass(frozen=True)
class CaptionReport:
    """`photos`, `captions` and `added` count what matched; `unmatched` and `ambiguous` count names that did not."""

    photos: int
    captions: int
    added: int
    unmatched: int
    unmatched_examples: list[str]
    ambiguous: int
    ambiguous_examples: list[str]

    def summary(self) -> str:
        text = f"Captions: {self.captions:,} for {_count(self.photos, 'photo')}, {self.added:,} of them new."
        if self.unmatched:
            text += f" {_count(self.unmatched, 'name')} matched no photo, such as {self.unmatched_examples[0]!r}."
        if self.ambiguous:
            text += f" Left out as ambiguous: {_count(self.ambiguous, 'name')}, such as {self.ambiguous_examples[0]!r}."
            text += f" {_AMBIGUITY_CURE}"
        return text


def match_captions(collection: Collection, captions: Captions, root: str | None = None) -> Matches:
    texts, unknown, ambiguous = _match(collection, captions, root)
    matched = [(photo, found) for address, found in texts.items() if (photo := collection.find(*address))]
    return Matches(matched, unknown + ambiguous, ambiguous)


def attach_captions(
    writer: Writer, captions: Captions, root: str | None = None, replace: bool = False
) -> CaptionReport:
    """`replace` drops the earlier captions of the photos that are named."""
    texts, unknown, ambiguous = _match(writer.collection, captions, root)
    added = writer.add_captions(((Photo(*address, 0, 0), found) for address, found in texts.items()), replace)
    total = sum(map(len, texts.values()))
    return CaptionReport(
        len(texts), total, added, len(unknown), unknown[:_EXAMPLES], len(ambiguous), ambiguous[:_EXAMPLES]
    )


def _match(
    collection: Collection, captions: Captions, root: str | None
) -> tuple[dict[_Address, list[str]], list[str], list[str]]:
    addresses = _addresses(collection, root)
    index: NameIndex[_Address] = NameIndex()
    for address in addresses:
        index.add(address[1], address, folder=address[0])
    claims: dict[_Address, list[tuple[int, str]]] = defaultdict(list)
    ambiguous = set()
    for name in captions:
        distance, found = index.closest(name)
        if len(found) == 1:
            claims[found[0]].append((distance, name))
        elif found:
            ambiguous.add(name)
    texts, used = {}, set()
    for address, claimed in claims.items():
        names, rivals = _settle(claimed)
        ambiguous.update(rivals)
        used.update(names)
        if names:
            texts[address] = list(dict.fromkeys(text for name in names for text in captions[name]))
    unclear = [name for name in captions if name in ambiguous]
    if unclear and not texts:
        raise InvalidInputError(f"No caption names exactly one photo: {unclear[0]!r} is ambiguous. {_AMBIGUITY_CURE}")
    if not texts:
        raise InvalidInputError(
            f"None of the captions matches a photo. The captions have names such as {next(iter(captions), '')!r}, "
            f"and the photos have names such as {addresses[0][1]!r}."
        )
    return texts, [name for name in captions if name not in used and name not in ambiguous], unclear


def _settle(claims: list[tuple[int, str]]) -> tuple[list[str], list[str]]:
    """Of the names that lead to one photo: those that mean it, and those that tie, like a/1.jpg and b/1.jpg."""
    best, first = min(claims)
    closest = [name for distance, name in claims if distance == best]
    number = coco_id(first)

    def same(name: str) -> bool:
        return split_name(name) == split_name(first) or (number is not None and coco_id(name) == number)

    if best != COCO_DISTANCE and not all(map(same, closest)):
        return [], closest
    return [name for distance, name in claims if distance == best or same(name)], []


def _addresses(collection: Collection, root: str | None) -> list[_Address]:
    everything = [(owner, path) for _, owner, path in collection.names()]
    if not everything:
        raise NotReadyError("The collection has no photos to caption. Add some with: wordpatch index PHOTOS")
    addresses = [address for address in everything if root in (None, address[0])]
    if not addresses:
        roots = ", ".join(sorted({owner for owner, _ in everything}))
        raise NotFoundError(f"There are no photos in the root '{root}'. The roots are: {roots}.")
    return addresses


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
