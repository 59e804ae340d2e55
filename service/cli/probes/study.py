"""wordpatch study, wordpatch score-trials"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from service.cli import common
from service.cli.common import Device, DeviceOption, JsonOption

if TYPE_CHECKING:
    from probe.study.runner import Results

DEFAULT_OUT = Path("study")
OutOption = Annotated[Path, typer.Option("--out", "-o", help="The study's folder: its results and its caches.")]
_ENCODER = (
    "May be repeated; the first also gets the control, the losses and masking. A Hugging Face name or folder, or "
    "static:FILE, precomputed:FILE, lxmert:NAME, vilbert:FILE, vl-bert:FILE, mapped:FILE."
)


def register(app: typer.Typer) -> None:
    app.command()(study)
    app.command()(score_trials)


def study(
    context: typer.Context,
    file: Annotated[Path | None, typer.Argument(help="Settings in TOML. Options override them.")] = None,
    collection: common.CollectionOption = common.DEFAULT_COLLECTION,
    out: OutOption = DEFAULT_OUT,
    encoders: Annotated[list[str] | None, typer.Option("--encoder", "-e", help=_ENCODER)] = None,
    others: Annotated[list[Path] | None, typer.Option("--also", help="A further collection; may be repeated.")] = None,
    losses: Annotated[
        list[str] | None, typer.Option("--loss", help="infonce, mse, cosine or triplet; repeatable (default: all).")
    ] = None,
    masking: Annotated[
        list[float] | None, typer.Option("--mask", help="A share of the context; repeatable (default: each quarter).")
    ] = None,
    no_masking: Annotated[bool, typer.Option("--no-masking", help="Leave the masking curve out.")] = False,
    adjectives: Annotated[bool | None, typer.Option(help="Default: if the 'adjectives' extra is installed.")] = None,
    splits: Annotated[int | None, typer.Option(help="How many random splits (default: 5).")] = None,
    seed: Annotated[int | None, typer.Option(help="The first split's seed (default: 0).")] = None,
    half: Annotated[bool | None, typer.Option(help="Use bfloat16 where the hardware has it.")] = None,
    mentions: Annotated[bool, typer.Option("--mentions", help="Only print the mentions, as JSON lines.")] = False,
    device: DeviceOption = Device.AUTO,
    as_json: JsonOption = False,
) -> None:
    """Run the probing method and write a report. Run it again to resume."""
    from probe.study.design.config import read_config

    options = {
        "encoders": encoders or None,
        "other_collections": others or None,
        "losses": losses or None,
        "masking": [] if no_masking else masking or None,
    } | {"adjectives": adjectives, "splits": splits, "seed": seed, "half": half}
    overrides = {name: value for name, value in options.items() if value is not None}
    source = context.get_parameter_source("collection")
    typed = {"collection": collection} if source and source.name == "COMMANDLINE" else {}
    config = read_config(file, overrides | typed, defaults={"collection": collection})

    from probe.study.runner import list_mentions, run_study
    from service.pictures.crops import crop

    if mentions:
        for mention in list_mentions(config):
            typer.echo(json.dumps(asdict(mention) | {"word": mention.word}))
        return
    with common.progress_bar() as progress:
        results = run_study(config, out, crop, device.value, progress)
    if as_json:
        common.print_json(asdict(results))
    else:
        _print_results(results, out)


def _print_results(results: "Results", out: Path) -> None:
    from probe.study.report.tables import findings_table, remarks, section_tables
    from probe.study.runner import REPORT, TRIALS

    main = results.collections[0]
    unseen = section_tables(main, main=True)[0]
    common.say("\n".join([*remarks(main), f"\n{unseen.title}. {unseen.note}"]))
    common.print_table(unseen.headers[:5], [row[:5] for row in unseen.rows])
    common.say("")
    findings = findings_table(results.findings)
    common.print_table(findings.headers[:2], [row[:2] for row in findings.rows if row[0]])
    common.say(f"\nAll tables, plots and examples: {out / REPORT}")
    if (out / TRIALS).exists():
        common.say(f"Trials for people to answer: {out / TRIALS}")
    else:
        common.say("There is no page of trials for people, because some photos' pictures are not to be had.")


def score_trials(
    answers: Annotated[list[Path], typer.Argument(help="The files that people saved from trials.html.")],
    out: OutOption = DEFAULT_OUT,
    as_json: JsonOption = False,
) -> None:
    """Score people's answers to a study's trials, beside the models'."""
    from probe.study.results.answers import score_answers

    scored = score_answers(out, answers)
    if as_json:
        common.print_json(asdict(scored))
        return
    people = [
        (one.name, one.answered, f"{one.accuracy:.1f}", "{:.1f} to {:.1f}".format(*one.interval))
        for one in scored.people
    ]
    shares = {"All people": scored.together, **scored.models, "Chance": 100 / scored.candidates}
    answered = sum(one.answered for one in scored.people)
    others = [(name, answered, f"{share:.1f}", "") for name, share in shares.items()]
    common.print_table(("", "Answers", "Right, percent", "95% interval"), [*people, *others])
    common.say(f"One of {scored.candidates} patches. Models are scored on the trials that people answered.")
