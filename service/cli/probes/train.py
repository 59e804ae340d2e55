"""wordpatch train"""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from service.cli import common
from service.cli.common import CollectionOption, Device, DeviceOption, JsonOption, WaitOption


def register(app: typer.Typer) -> None:
    app.command()(train)


def train(
    collection: CollectionOption = common.DEFAULT_COLLECTION,
    recipe: Annotated[str, typer.Option(help="default suits the collection. Or context, linear or paper.")] = "default",
    encoder: Annotated[
        str | None,
        typer.Option(help="A Hugging Face name or folder, in place of the embedder's text tower or BERT base."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31, help="Decides the splits and the order of training.")] = 0,
    force: Annotated[bool, typer.Option("--force", help="Publish even if the probe in use is better.")] = False,
    export: Annotated[Path | None, typer.Option(help="Also save the probe here, in the form that is shipped.")] = None,
    boxes: Annotated[Path | None, typer.Option(help="COCO instances JSON: judge the new probe by these boxes.")] = None,
    device: DeviceOption = Device.AUTO,
    wait: WaitOption = 600.0,
    as_json: JsonOption = False,
) -> None:
    """Train a probe on the captions, report held-out recall, and publish it."""
    from service.operations import training

    with common.progress_bar() as progress:
        trained = training.train(
            collection,
            recipe=recipe,
            encoder=encoder,
            seed=seed,
            force=force,
            export=export,
            device=device.value,
            wait=wait,
            progress=progress,
            boxes=boxes,
        )
    if as_json:
        common.print_json(asdict(trained))
        return
    metrics, comparison = trained.metrics, trained.comparison
    common.say(f"Trained the {trained.recipe} recipe on {metrics['training_pairs']:,} pairs.")
    if "held_out" in metrics:
        print_recall(metrics["held_out"])
    else:
        common.say("No held-out photo has a labelled pair, so there is no recall to report.")
    if comparison and comparison.queries:
        common.say(
            f"Search score on {comparison.queries:,} validation queries: {comparison.new:.3f}, "
            f"against {comparison.in_use:.3f} for the probe in use."
        )
    common.say(trained.message)


def print_recall(result: Mapping[str, Any]) -> None:
    keys = {"IR@k": "instance_recall", "CR@k": "category_recall", "TR@k": "target_recall"}
    recalls = {header: result[key] for header, key in keys.items() if result.get(key)}
    rows = (
        (k, *(f"{each[k]:.1%}" for each in recalls.values()), f"{result['gallery_size']:,}") for k in recalls["IR@k"]
    )
    common.print_table(("k", *recalls, "gallery size"), rows)
