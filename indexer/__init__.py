"""Photos, caption files and feature files, into a collection."""

from indexer.detectors import Detector, DetectorOptions, load_detector
from indexer.extractor import Extractor, ExtractorOptions, detect_sources, load_extractor
from indexer.folder import IndexReport, index_folder
from store.moved import redirect

redirect({"indexer.ray_detection": "indexer.ray.extraction"})

__all__ = [
    "Detector",
    "DetectorOptions",
    "Extractor",
    "ExtractorOptions",
    "IndexReport",
    "detect_sources",
    "index_folder",
    "load_detector",
    "load_extractor",
]
