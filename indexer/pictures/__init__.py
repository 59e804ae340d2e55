"""Decoding photos into what a viewer shows: upright, 8-bit RGB, on white."""

from indexer.pictures.decoding import MAX_PIXELS, open_picture, read_taken
from indexer.pictures.formats import RAW_SUFFIXES, SUFFIXES, unread_kind
from indexer.pictures.picture import Picture

__all__ = ["MAX_PIXELS", "RAW_SUFFIXES", "SUFFIXES", "Picture", "open_picture", "read_taken", "unread_kind"]
