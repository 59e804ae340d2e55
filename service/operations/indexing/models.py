"""The models of an indexing run, which are loaded only if there is something for them to do."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from indexer.detectors import DetectorOptions
from indexer.extractor import Extractor, ExtractorOptions, Outcome, detect_sources, load_extractor
from indexer.folder import Detect, Writing, skip_broken_start
from indexer.library.plan import Plan
from indexer.sources.files import Source
from store import Collection, Writer
from store.index import faiss_device

Distribute = Callable[[Extractor, DetectorOptions], Detect]
_VIDEOS = "videos"


class Models:
    """A collection's extractor, loaded when it is first needed and then kept.

    `choices` are the arguments of `ExtractorOptions.for_collection`. `videos` is remembered like those.
    """

    def __init__(
        self,
        directory: Path,
        device: str,
        distribute: Distribute | None = None,
        videos: bool | None = None,
        **choices: Any,
    ) -> None:
        faiss_device(device)
        if choices.get("vocabulary"):
            choices["vocabulary"] = Path(choices["vocabulary"])
        self.device, self._directory, self._distribute, self._choices = device, directory, distribute, choices
        self._options = ExtractorOptions.for_collection(directory, **choices)
        self._extractor: Extractor | None = None
        self._videos = videos

    def reads_videos(self, collection: Collection | None) -> bool:
        """A collection that has never been told does not, since its folders may hold hours of them."""
        if self._videos is not None:
            return self._videos
        return collection is None or bool(collection.manifest.options.get(_VIDEOS))

    def remember_videos(self, collection: Collection, writing: Writing) -> None:
        if self._videos not in (None, collection.manifest.options.get(_VIDEOS)):
            with writing() as writer:
                writer.update_manifest(options=collection.manifest.options | {_VIDEOS: self._videos})

    def create_collection(self) -> None:
        options = self._options.to_json() | {_VIDEOS: self.reads_videos(None)}
        Collection.create(self._directory, self._load().space, options).close()

    def prepare(self, collection: Collection, plan: Plan) -> bool:
        """Load and check the models if the plan needs them or the options are new. Says whether either is so."""
        options = ExtractorOptions.for_collection(self._directory, **self._choices)
        if options.to_json() != self._options.to_json():  # `upgrade` has added an embedder, for example.
            self._extractor = None
        self._options = options
        if self._extractor is None:
            skip_broken_start(plan)
        if not (plan.sources or plan.videos) and self._are_remembered(collection):
            return False
        collection.space.require(self._load().space, "What you are adding", "Use another collection for it (-c DIR).")
        return True

    def remember(self, writer: Writer) -> None:
        """Enter the options in the manifest, from which they come from now on."""
        self._load().declare(writer)
        self._options.remember(writer)
        self._choices = {}

    def detect(self, sources: Iterable[Source]) -> Iterator[Outcome]:
        model = self._load()
        detect = self._distribute(model, self._options) if self._distribute else partial(detect_sources, model)
        return iter(detect(sources))

    def _are_remembered(self, collection: Collection) -> bool:
        stored = collection.manifest.options
        return self._options.to_json().items() <= (stored | DetectorOptions.choose(stored).to_json()).items()

    def _load(self) -> Extractor:
        self._extractor = self._extractor or load_extractor(self._options, self.device)
        return self._extractor
