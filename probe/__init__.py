"""Text encoders, pairs, the probe and its training, recall, the study and the word benchmarks."""

from probe.evaluation.selection import held_out_pairs
from probe.model import Probe, load_probe
from probe.published import load_published, probe_in_use, shipped_probe
from probe.query_encoder import QueryEncoder
from probe.text.mentions import Mention, locate

__all__ = [
    "Mention",
    "Probe",
    "QueryEncoder",
    "held_out_pairs",
    "load_probe",
    "load_published",
    "locate",
    "probe_in_use",
    "shipped_probe",
]
