"""The figures of Ilharco et al., "Probing Contextual Language Models for Common Ground with Visual Representations".

They come from other data, another detector and other galleries, so they are shown beside ours and never compared.
"""

from pathlib import Path

from probe.encoders.specs import parse_spec
from probe.study.design.conditions import Condition

BERT = "bert-base-uncased"
# IR@1 / IR@5 / CR@1 in percent, on MS-COCO unless the key says otherwise.
_FIGURES = {
    "unseen": {
        "random": "0.1 / 0.5 / 6.0",
        "control": "0.0 / 0.4 / 3.0",
        "glove": "5.1 / 18.5 / 87.3 (840B)",
        BERT: "12.0 / 36.0 / 88.1",
        "bert-large-uncased": "11.6 / 34.9 / 89.3",
        "roberta-base": "11.6 / 34.4 / 90.4",
        "roberta-large": "10.9 / 32.8 / 88.7",
        "albert-base": "8.7 / 28.8 / 84.4",
        "albert-large": "9.4 / 28.8 / 84.2",
        "t5-small": "10.1 / 32.9 / 87.2",
        "t5-base": "10.8 / 33.3 / 85.3",
        "t5-large": "11.8 / 34.7 / 87.2",
        "lxmert": "13.7 / 39.2 / 90.3",
        "vl-bert": "12.5 / 37.6 / 88.7 (base)",
        "vilbert": "15.4 / 42.4 / 90.8 (MT)",
        "mse": "3.0 / 12.1 / 57.5",
        "cosine": "6.9 / 23.4 / 75.1",
        "triplet": "8.4 / 28.8 / 81.7",
    },
    "seen": {"random": "0.1 / 0.1 / 1.2", "control": "1.6 / 7.8 / 41.3", BERT: "14.9 / 43.4 / 90.4"},
    "flickr30k": {BERT: "9.8 / – / 85.6"},
    "picks": {"random": "1", BERT: "43", "vilbert": "53 (MT)"},
}
PEOPLE = "76"


def published(condition: Condition) -> dict[str, str]:
    """For each of the paper's tables that has this row, its figures."""
    key = _key(condition)
    return {table: figures[key] for table, figures in _FIGURES.items() if key in figures}


def _key(condition: Condition) -> str:
    kind, source = parse_spec(condition.encoder)
    model = Path(source).name.lower().removesuffix("-v1").removesuffix("-v2")
    if condition.kind in ("random", "control"):
        return condition.kind
    if condition.kind == "loss" and model == BERT:
        return condition.loss
    if condition.kind != "encoder":
        return ""
    return "glove" if kind == "static" and "glove" in model else kind or model
