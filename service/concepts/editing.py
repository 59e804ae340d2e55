"""Changing concepts and their examples. Each function works within one transaction, or on a draft."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from probe.concepts.naming import words_of
from probe.text.mentions import unbracket
from service.concepts.known import Editable, by_words, find_set, named_concept, named_set
from service.concepts.requests import Change, ConceptUpdate, Judgement, NewConcept, PhotoReference
from store import Collection, StoredPhoto
from store.boxes import overlaps
from store.concepts import Concept, ConceptSet, JudgedPhoto, Verdict, picture_key
from store.errors import InvalidInputError, NotFoundError
from store.records import Box

_SAME_BOX = 0.9  # The IoU from which two verdicts are about one box.
SAME_THING = 0.7  # The IoU from which two people's right boxes are about one thing.


class ConflictError(InvalidInputError):
    """A name that is taken, or a verdict that contradicts someone else's."""


def extend_set(editor: Editable, name: str | None, concepts: Sequence[NewConcept]) -> ConceptSet:
    """Make the set and the concepts that are missing. A concept that is on its own joins the set."""
    owners = by_words(editor.sets())
    if name is None:
        first = owners.get(words_of(concepts[0].name))
        name = first[0].name if first else concepts[0].name
    target = (find_set(editor.sets(), name) or ConceptSet(name, ())) if concepts else named_set(editor.sets(), name)
    members = {words_of(each.name): each for each in target.concepts}
    for each in concepts:
        owner, known = owners.get(key := words_of(each.name), (target, Concept(each.name)))
        if owner != target and key not in members:
            if len(owner.concepts) > 1:
                raise ConflictError(f"The concept '{known.name}' belongs to the set '{owner.name}'. Move it first.")
            _move_examples(editor, owner, target.name, {known.name: known.name})
        known = members.get(key, known)
        members[key] = known if each.caption is None else replace(known, caption=checked_caption(each.caption))
    return save_set(editor, replace(target, concepts=tuple(members.values())))


def save_set(editor: Editable, concepts: ConceptSet) -> ConceptSet:
    editor.put_set(saved := replace(concepts, changed=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")))
    return saved


def find_photos(collection: Collection, references: Sequence[PhotoReference]) -> list[StoredPhoto | None]:
    """Only if some ids have gone stale are all the photos read, to find their keys."""
    patches = collection.patches(each.patch_id for each in references)
    found = [p.photo if p else collection.photo(each.patch_id) for p, each in zip(patches, references, strict=True)]
    stale = {each.key for each, photo in zip(references, found, strict=True) if each.key and _differs(each, photo)}
    by_key = {key: photo for photo in (collection.photos() if stale else ()) if (key := picture_key(photo)) in stale}
    return [
        by_key.get(r.key or "") if _differs(r, photo) else photo for r, photo in zip(references, found, strict=True)
    ]


def _differs(reference: PhotoReference, photo: StoredPhoto | None) -> bool:
    return photo is None or reference.key not in (None, picture_key(photo))


def judge(editor: Editable, concepts: ConceptSet, photo: StoredPhoto, change: Change, overrule: bool) -> None:
    """Without `overrule`, a verdict that contradicts one that the change does not remove is refused."""
    if editor.photo(photo.id) is None:
        raise NotFoundError(f"{photo.root}/{photo.path} is no longer in the collection.")
    judged, names = editor.judged_photo(concepts.name, picture_key(photo)), by_words([concepts])

    def verdict(judgement: Judgement) -> Verdict:
        if (known := names.get(words_of(judgement.name))) is None:
            raise NotFoundError(f"The set '{concepts.name}' has no concept '{judgement.name}'.")
        x1, y1, x2, y2 = rounded(judgement.box)
        if min(x2, y2) <= 0 or x1 >= (photo.width or x2) or y1 >= (photo.height or y2):
            raise InvalidInputError(f"The box {[x1, y1, x2, y2]} lies outside {photo.path}.")
        return Verdict(known[1].name, (x1, y1, x2, y2), judgement.right)

    removed = set(map(verdict, change.remove))
    kept, added = [each for each in judged.verdicts if each not in removed], list(map(verdict, change.add))
    fits, overruled, new = overlaps([each.box for each in added], [each.box for each in kept]), set(), []
    for each, row in zip(added, fits, strict=True):
        near = [(kept[at], row[at]) for at in (row >= SAME_THING).nonzero()[0]]
        against = [old for old, fit in near if fit >= _SAME_BOX and _contradict(each, old)]
        if against and not overrule:
            said = f"{'as' if against[0].right else 'as not'} '{against[0].concept}'"
            raise ConflictError(f"Someone has judged that box in {photo.path} {said}, so nothing was changed.")
        overruled.update(against)
        if not any(_repeats(each, old, fit) for old, fit in near):
            new.append(each)
    verdicts = tuple(dict.fromkeys([*(each for each in kept if each not in overruled), *new]))
    done = judged.done if change.done is None else tuple(concepts.names) * change.done
    photos = tuple(dict.fromkeys([*judged.photos, photo.id]))
    editor.put_judged(concepts.name, replace(judged, photos=photos, verdicts=verdicts, done=done))


def rounded(box: Box) -> Box:
    x1, y1, x2, y2 = (round(float(side), 2) for side in box)
    return x1, y1, x2, y2


def _contradict(new: Verdict, old: Verdict) -> bool:
    return new.right != old.right if new.concept == old.concept else new.right and old.right


def _repeats(new: Verdict, old: Verdict, fit: float) -> bool:
    return (new.concept, new.right) == (old.concept, old.right) and (new.right or fit >= _SAME_BOX)


def update_concept(editor: Editable, name: str, update: ConceptUpdate) -> ConceptSet:
    """A concept on its own takes its set's name along."""
    sets = editor.sets()
    owner, old = named_concept(sets, name)
    caption = old.caption if update.caption is None else checked_caption(update.caption)
    new = replace(old, name=update.name or old.name, caption=caption)
    if words_of(new.name) != words_of(old.name) and words_of(new.name) in by_words(sets):
        raise ConflictError(f"There is already a concept '{new.name}'.")
    alone = owner.names == [owner.name] and find_set(sets, new.name) in (None, owner)
    target = find_set(sets, home := update.set or (new.name if alone else owner.name)) or ConceptSet(home, ())
    _move_examples(editor, owner, target.name, {old.name: new.name})
    members = [new if each == old else each for each in target.concepts] + [new] * (target != owner)
    return save_set(editor, ConceptSet(home if alone and target == owner else target.name, tuple(members)))


def delete_concept(editor: Editable, name: str) -> None:
    owner, concept = named_concept(editor.sets(), name)
    _move_examples(editor, owner, None, {concept.name: concept.name})


def rename_set(editor: Editable, name: str, new_name: str) -> ConceptSet:
    owner = named_set(editor.sets(), name)
    if find_set(editor.sets(), new_name) not in (None, owner):
        raise ConflictError(f"There is already a set '{new_name}'.")
    _move_examples(editor, owner, new_name, {each: each for each in owner.names})
    return save_set(editor, replace(owner, name=new_name))


def merged(first: JudgedPhoto, second: JudgedPhoto) -> JudgedPhoto:
    photos, verdicts, done = (
        tuple(dict.fromkeys(getattr(first, name) + getattr(second, name))) for name in ("photos", "verdicts", "done")
    )
    return JudgedPhoto(first.key, photos, verdicts, done, {**first.carried, **second.carried})


def part_of(judged: JudgedPhoto, names: Mapping[str, str]) -> JudgedPhoto:
    """What it says of some concepts, under their new names."""
    verdicts = tuple(each._replace(concept=names[each.concept]) for each in judged.verdicts if each.concept in names)
    carried = {names[name]: content for name, content in judged.carried.items() if name in names}
    done = tuple(names[name] for name in judged.done if name in names)
    return replace(judged, verdicts=verdicts, done=done, carried=carried)


def _move_examples(editor: Editable, source: ConceptSet, target: str | None, names: Mapping[str, str]) -> None:
    """The concepts leave `source`, and the caller lists them in the target. Without a target, they are deleted."""
    rows, staying = editor.judged(source.name), tuple(each for each in source.concepts if each.name not in names)
    editor.delete_set(source.name)
    if staying:
        editor.put_set(replace(source, concepts=staying))
    others = {each.name: each.name for each in staying}
    for each in rows:
        editor.put_judged(source.name, part_of(each, others))
        if target is not None:
            editor.put_judged(target, merged(editor.judged_photo(target, each.key), part_of(each, names)))


def checked_caption(caption: str) -> str:
    unbracket(caption)
    return caption.strip()
