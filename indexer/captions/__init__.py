"""Caption files, and giving their captions to the photos of a collection."""

from indexer.captions.attaching import CaptionReport, Matches, attach_captions, match_captions, require_some_match
from indexer.captions.reading import CaptionSet, read_captions

__all__ = [
    "CaptionReport",
    "CaptionSet",
    "Matches",
    "attach_captions",
    "match_captions",
    "read_captions",
    "require_some_match",
]
