"""Detectors turn pictures into regions. To add one, write a module and add a line to the table."""

from importlib import import_module

from indexer.detectors.base import Detector, DetectorOptions
from store.errors import InvalidInputError
from store.machine.cpu_fallback import load_with_cpu_fallback

# Loaded by name, so that listing the detectors does not import torch.
DETECTORS = {
    "owlvit": ("indexer.detectors.owlvit", "OwlVit"),
    "faster-rcnn": ("indexer.detectors.faster_rcnn", "FasterRcnn"),
    "faster-rcnn-vg": ("indexer.detectors.faster_rcnn_vg", "FasterRcnnVg"),
}


def load_detector(options: DetectorOptions, device: str = "auto") -> Detector:
    if options.detector not in DETECTORS:
        raise InvalidInputError(f"There is no detector '{options.detector}'. Choose from: {', '.join(DETECTORS)}.")
    from indexer.detectors.hardware import torch_device

    module, name = DETECTORS[options.detector]
    kind = getattr(import_module(module), name)
    detector: Detector = load_with_cpu_fallback(device, lambda at: kind(options, torch_device(at)))
    return detector


__all__ = ["DETECTORS", "Detector", "DetectorOptions", "load_detector"]
