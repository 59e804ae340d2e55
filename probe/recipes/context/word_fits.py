"""How well some words fit regions by the embedder alone, which is what tells rival names apart."""

from dataclasses import dataclass

from probe.recipes.context.visual.codes import Prompts
from probe.recipes.context.visual.photos import Photos
from store.index import PhotoBlock
from store.records import Floats

_PHOTO_WEIGHT = 0.5  # A small region's own vector says little, and its photo often shows more of its kind.


@dataclass(frozen=True, eq=False)
class EmbedderFits:
    prompts: Prompts

    def in_regions(self, block: PhotoBlock) -> Floats:
        photos = Photos(block)
        in_photo = photos.photo_fits(self.prompts.photo)[:, photos.owner]
        fits: Floats = photos.fits(self.prompts)[1] + _PHOTO_WEIGHT * in_photo
        return fits

    def in_close_up(self, vector: Floats) -> Floats:
        fits: Floats = self.prompts.photo @ vector
        return fits
