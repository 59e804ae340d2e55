"""Text encoders, pairs, the probe and its training, recall, the study and the word benchmarks."""

from probe.judging import held_out_pairs
from probe.mentions import Mention, locate
from probe.model import Probe, load_probe
from probe.published import load_published, probe_in_use, shipped_probe
from probe.querying import QueryEncoder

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
