"""From pictures to regions: the detector, then the embedders. Folders, uploads and Ray all go through here."""

from indexer.extractor.files import Outcome, detect_sources
from indexer.extractor.models import Extractor, load_extractor
from indexer.extractor.options import ExtractorOptions

__all__ = ["Extractor", "ExtractorOptions", "Outcome", "detect_sources", "load_extractor"]
