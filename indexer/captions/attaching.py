"""Giving captions to the photos that they name, and saying what was left out."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from indexer.captions.locating import Locations
from indexer.captions.matching import assign_names
from indexer.captions.names import coco_number, is_picture, split_name
from indexer.captions.reading import CaptionSet
from store import Collection, StoredPhoto, Writer
from store.errors import InvalidInputError, NotFoundError, NotReadyError
from store.records import Name
from store.wording import counted

Captions = Mapping[str, Sequence[str]]
_EXAMPLES = 3
_BY_NAME = "If they are the same photos in other folders or sizes, add them with: wordpatch captions --by-name"
_AMBIGUITY_CURE = f"Give each name its folder and suffix, or choose a root with --root. {_BY_NAME}"


@dataclass(frozen=True)
class Matches:
    """`unmatched` includes the `ambiguous` names."""

    matched: list[tuple[StoredPhoto, list[str]]]
    unmatched: list[str]
    ambiguous: list[str]


@dataclass(frozen=True)
class CaptionReport:
    """`photos`, `captions` and `added` count what matched; `unmatched` and `ambiguous` count names that did not.

    `label_files` counts the text files beside photos that hold boxes or numbers, and were passed over.
    """

    photos: int
    captions: int
    added: int
    unmatched: int
    unmatched_examples: list[str]
    ambiguous: int
    ambiguous_examples: list[str]
    label_files: int = 0

    def summary(self) -> str:
        text = f"Captions: {self.captions:,} for {counted(self.photos, 'photo')}, {self.added:,} of them new."
        if self.unmatched:
            text += f" {counted(self.unmatched, 'name')} matched no photo, such as {self.unmatched_examples[0]!r}."
        if self.label_files:
            text += f" Passed over {counted(self.label_files, 'label file')}."
        if self.ambiguous:
            text += (
                f" Left out as ambiguous: {counted(self.ambiguous, 'name')}, such as {self.ambiguous_examples[0]!r}."
            )
            text += f" {_AMBIGUITY_CURE}"
        return text


def match_captions(
    collection: Collection,
    captions: Captions,
    root: str | None = None,
    *,
    within: Path | None = None,
    by_name: bool = False,
    required: bool = True,
) -> Matches:
    """Each photo that the captions name. If there is none, that is an error unless `required` is false.

    `within` is a folder or photo that was just indexed: names may start from it. With `by_name`, a file name is
    enough, whatever its folders and whichever file lies beside the captions.
    """
    if within:
        is_file = within.is_file() or (is_picture(within.name) and not within.is_dir())  # Or an object in a bucket.
        within = (within.parent if is_file else within).resolve()
    photos = _candidates(collection, root, within, required)
    found = assign_names(captions, photos, Locations(collection, photos), within, by_name)
    matched = [
        (photo, list(dict.fromkeys(text for name in names for text in captions[name])))
        for photo, names in found.names_of.items()
    ]
    ambiguous = [name for name in captions if name in found.ambiguous]
    placed = found.ambiguous.union(*found.names_of.values())
    ambiguous += captions.shared_sidecars if isinstance(captions, CaptionSet) else []
    if required and not matched:
        if ambiguous:
            raise InvalidInputError(
                f"No caption names exactly one photo: {ambiguous[0]!r} is ambiguous. {_AMBIGUITY_CURE}"
            )
        searched = f" Only the photos in {found.base} were looked at." if found.base else ""
        raise InvalidInputError(f"{_none_matches(captions, min(p.path for p in photos))}{searched} {_BY_NAME}")
    return Matches(matched, [name for name in captions if name not in placed] + ambiguous, ambiguous)


def attach_captions(
    writer: Writer,
    captions: Captions,
    root: str | None = None,
    replace: bool = False,
    *,
    within: Path | None = None,
    by_name: bool = False,
    required: bool = True,
    only: Container[Name] | None = None,
) -> CaptionReport:
    """Store what `match_captions` finds, in one transaction. `replace` drops those photos' earlier captions."""
    matches = match_captions(writer.collection, captions, root, within=within, by_name=by_name, required=required)
    given = [(photo, texts) for photo, texts in matches.matched if only is None or (photo.root, photo.path) in only]
    unknown = matches.unmatched[: len(matches.unmatched) - len(matches.ambiguous)]
    return CaptionReport(
        photos=len(matches.matched),
        captions=sum(len(texts) for _, texts in matches.matched),
        added=writer.add_captions(given, replace),
        unmatched=len(unknown),
        unmatched_examples=unknown[:_EXAMPLES],
        ambiguous=len(matches.ambiguous),
        ambiguous_examples=matches.ambiguous[:_EXAMPLES],
        label_files=captions.label_files if isinstance(captions, CaptionSet) else 0,
    )


def require_some_match(captions: Captions, paths: Iterable[str | Path]) -> None:
    """Refuse the wrong captions before their photos are stored. `paths` is read only until one has a name of theirs."""
    stems = {split_name(name).stem for name in captions}
    numbers = set(map(coco_number, captions)) - {None}
    example = ""
    for path in map(str, paths):
        if split_name(path).stem in stems or coco_number(path) in numbers:
            return
        example = example or path
    raise InvalidInputError(_none_matches(captions, example))


def _candidates(collection: Collection, root: str | None, within: Path | None, required: bool) -> list[StoredPhoto]:
    everything = list(collection.files())
    # Roots can nest, so one folder's photos may lie in several.
    inside = {photo.id for _, photo in Locations(collection, everything).below(within)} if within else set()
    photos = [photo for photo in everything if root in (None, photo.root) or photo.id in inside]
    if required and not everything:
        raise NotReadyError("The collection has no photos to caption. Add some with: wordpatch index PHOTOS")
    if required and not photos:
        roots = ", ".join(sorted({photo.root for photo in everything}))
        raise NotFoundError(f"There are no photos in the root '{root}'. The roots are: {roots}.")
    return photos


def _none_matches(captions: Captions, example: str) -> str:
    return (
        f"None of the captions matches a photo. The captions have names such as {next(iter(captions), '')!r}, "
        f"and the photos have names such as {example!r}."
    )
