"""Which models read a collection's photos."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from indexer.detectors import DetectorOptions
from indexer.embedders import Embedder, choose_embedder, load_embedder
from store import Collection, Writer
from store.errors import InvalidInputError
from store.manifest import Manifest
from store.records import IMAGE_TEXT
from store.wording import command_line

DETAIL_SINCE = "detail_since"
"""In a manifest's options: photos with a lower id were detected before the collection had its present `detail`."""


@dataclass(frozen=True)
class ExtractorOptions(DetectorOptions):
    """`embedder` is a hub name, a folder, or None for none. `revision` is the hub commit that the collection uses."""

    embedder: str | None = None
    revision: str | None = None

    @classmethod
    def for_collection(
        cls,
        directory: Path,
        detector: str | None = None,
        weights: str | None = None,
        vocabulary: Path | None = None,
        regions: int | None = None,
        precision: str | None = None,
        embedder: str | None = None,
        detail: str | None = None,
    ) -> "ExtractorOptions":
        """What is given now, over what the collection remembers, over the defaults. It need not exist yet."""
        given = (detector, weights, vocabulary, regions, precision, detail)
        if not Collection.exists(directory):
            return cls(**DetectorOptions.choose({}, *given).to_json(), embedder=choose_embedder(embedder))
        with Collection(directory) as collection:
            manifest, photos = collection.manifest, collection.counts().photos
        if "detector" not in manifest.options and detector is None:
            raise InvalidInputError(
                f"{directory} holds imported features. Name the detector that made them with --detector, "
                "or use another collection (-c DIR)."
            )
        remembered = manifest.options.get("embedder")
        chosen = choose_embedder(embedder) if embedder else remembered
        if chosen and not remembered and photos:
            raise InvalidInputError(
                f"The photos in {directory} have no embeddings. Attach them first: "
                + command_line("upgrade", "-c", directory, "--embedder", embedder)
            )
        if embedder and not chosen and IMAGE_TEXT in manifest.embeddings:
            raise InvalidInputError(
                f"{directory} has embeddings, so new photos need them too. "
                "Leave out --embedder, or use another collection (-c DIR)."
            )
        detector_options = DetectorOptions.choose(manifest.options, *given)
        return cls(**detector_options.to_json(), embedder=chosen, revision=_revision_in_use(manifest, chosen))

    def to_json(self) -> dict[str, Any]:
        """The revision is part of the embeddings' own identity. A missing embedder must not erase a stored one."""
        unstored = ("revision",) if self.embedder else ("revision", "embedder")
        return {name: value for name, value in super().to_json().items() if name not in unstored}

    def remember(self, writer: Writer) -> None:
        """Enter them in the manifest, from which they come from now on."""
        collection = writer.collection
        stored = collection.manifest.options
        since = {} if stored.get("detail") == self.detail else {DETAIL_SINCE: collection.revision().next_id}
        if (options := stored | self.to_json() | since) != stored:
            writer.update_manifest(options=options)


def load_own_embedder(manifest: Manifest, model: str, device: str, precision: str | None = None) -> Embedder:
    """At the collection's revision and, unless one is given, its precision."""
    precision = precision or manifest.options.get("precision", "auto")
    return load_embedder(model, _revision_in_use(manifest, model), precision, device)


def _revision_in_use(manifest: Manifest, model: str | None) -> str | None:
    """The commit that made the collection's embeddings, which the hub's main branch may since have left."""
    space = manifest.embeddings.get(IMAGE_TEXT)
    return space.revision if space and space.model == model else None
