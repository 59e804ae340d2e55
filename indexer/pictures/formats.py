"""Which files are pictures or videos, by their endings."""

from importlib.util import find_spec
from pathlib import PurePath

# Pillow's names for the formats that we read. It would hand some others, such as EPS, to outside programs.
FORMATS = {
    "JPEG": ".jpg .jpeg .jpe .jfif .jif .mpo",
    "PNG": ".png .apng",
    "WEBP": ".webp",
    "AVIF": ".avif",
    "HEIF": ".heic .heif .hif",
    "TIFF": ".tif .tiff",
    "BMP": ".bmp",
    "GIF": ".gif",
    "JPEG2000": ".jp2 .j2k .jpf .jpx",
    "PPM": ".ppm .pgm .pbm .pnm",
}
_RAW = (
    ".3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .iiq .kdc .mef .mos .mrw .nef .nrw .orf .pef .raf .raw .rw2 .rwl "
    ".sr2 .srf .srw"
)
_UNREAD = {
    "camera RAW (install the 'raw' extra)": _RAW,
    "video of another format": ".flv .m2ts .mpeg .mpg .mts .wmv",
    "JPEG XL": ".jxl",
    "editor's document": ".psb .psd .xcf",
    "drawing or PDF": ".ai .eps .pdf .svg",
}

RAW_SUFFIXES = frozenset(_RAW.split())
SUFFIXES = frozenset(" ".join(FORMATS.values()).split()) | (RAW_SUFFIXES if find_spec("rawpy") else frozenset())
"""The endings of the pictures that this installation reads."""
VIDEO_SUFFIXES = (".3gp", ".avi", ".m4v", ".mkv", ".mov", ".mp4", ".webm")
INDEXED_SUFFIXES = SUFFIXES.union(VIDEO_SUFFIXES)


def is_video(name: str) -> bool:
    return name.lower().endswith(VIDEO_SUFFIXES)


def unread_kind(file: PurePath) -> str | None:
    """What to call a file that a library's owner may expect to be indexed, but that we do not read."""
    suffix = file.suffix.lower()
    kinds = (kind for kind, suffixes in _UNREAD.items() if suffix in suffixes.split())
    return None if suffix in SUFFIXES else next(kinds, None)
