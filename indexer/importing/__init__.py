"""Region features that were extracted elsewhere."""

from indexer.importing.linking import Pictures
from indexer.importing.source import FeatureSource, ImportOptions
from indexer.importing.storing import ImportReport, import_features

__all__ = ["FeatureSource", "ImportOptions", "ImportReport", "Pictures", "import_features"]
