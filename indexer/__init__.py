"""Photos, caption files and feature files, into a collection."""

from indexer.detection import detect_sources
from indexer.detectors import Detector, DetectorOptions, load_detector
from indexer.folder import IndexReport, index_folder

__all__ = ["Detector", "DetectorOptions", "IndexReport", "detect_sources", "index_folder", "load_detector"]
