"""The report and the page of trials. Each is one file that loads nothing from elsewhere."""

import base64
import io
from collections.abc import Callable, Sequence
from typing import Any

import jinja2
from PIL import Image

from probe.data.pairs import Pair
from probe.study.design.splits import Dataset
from probe.study.design.trials import Trials
from probe.study.report.tables import findings_table, remarks, section_tables
from probe.study.results.findings import Finding
from probe.study.results.summary import CollectionScores
from probe.study.running.runs import Run
from probe.text.mentions import Mention
from store import Collection, Patch
from store.errors import NotFoundError

Crop = Callable[[Collection, Patch, int], Image.Image]
_EXAMPLES = 8
_PIXELS = 160
_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("probe.study.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)


class Gallery:
    """The first split's unseen test, which gives the examples and the trials."""

    def __init__(self, dataset: Dataset, crop: Crop | None) -> None:
        split = dataset.splits[0]
        self.pairs: list[Pair] = [dataset.pairs[row] for row in split.rows["unseen"]]
        self.trials = Trials.draw(len(self.pairs), split.seed)
        self.pictures = [_picture(dataset.collection, pair, crop) for pair in self.pairs]


def report_page(
    sections: Sequence[CollectionScores],
    findings: Sequence[Finding],
    plots: dict[str, bytes],
    gallery: Gallery,
    run: Run,
) -> str:
    # From the end of the trials' order, so that the report does not give away the page's answers.
    examples = [
        {"caption": _marked(gallery.pairs[row].mention), "own": row, "top": run.top[row]}
        | {"place": run.instance["unseen"][row]}
        for row in gallery.trials.targets[-_EXAMPLES:].tolist()
    ]
    parts = [(remarks(section), section_tables(section, section is sections[0])) for section in sections]
    return _templates.get_template("report.html").render(
        section=sections[0],
        findings=findings_table(findings),
        parts=parts,
        plots={name: _data_address(png, "png") for name, png in plots.items()},
        examples=examples,
        gallery=gallery,
    )


def trials_page(gallery: Gallery, key: dict[str, Any]) -> str:
    """It holds neither the right answers nor the regions' labels."""
    trials = [
        {"caption": _marked(gallery.pairs[target].mention), "candidates": candidates}
        for target, candidates in zip(key["targets"], key["candidates"], strict=True)
    ]
    content = {"id": key["id"], "trials": trials, "pictures": gallery.pictures}
    return _templates.get_template("trials.html").render(content=content)


def _marked(mention: Mention) -> tuple[str, str, str]:
    return mention.caption[: mention.span[0]], mention.word, mention.caption[mention.span[1] :]


def _picture(collection: Collection, pair: Pair, crop: Crop | None) -> str | None:
    if crop is None:
        return None
    try:
        image = crop(collection, collection.patch(pair.patch_id), _PIXELS)
    except NotFoundError:
        return None
    buffer = io.BytesIO()
    image.convert("RGB").save(buffer, "JPEG", quality=85)
    return _data_address(buffer.getvalue(), "jpeg")


def _data_address(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
