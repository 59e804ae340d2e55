"""HDR and wide-gamut colours as an ordinary screen shows them. FFmpeg's conversion to RGB leaves them grey and flat."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

Light = NDArray[np.float64]

PQ, HLG, BT2020 = 16, 18, 9  # The numbers that ITU-T H.273 gives to these transfers and primaries.
_WHITE_NITS = 203  # HDR's reference white, from ITU-R BT.2408.
_KNEE = 0.6  # Light below this share of white is left as it is. Highlights are squeezed into the rest.
_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
_GAMMA = 2.2
_STEPS = 49


def as_displayed(image: Image.Image, transfer: int, primaries: int) -> Image.Image:
    wide = primaries == BT2020
    return image.filter(_table(transfer, wide)) if wide or transfer in (PQ, HLG) else image


@cache
def _table(transfer: int, wide: bool) -> ImageFilter.Color3DLUT:
    signal = np.indices([_STEPS] * 3).reshape(3, -1)[::-1].T / (_STEPS - 1)  # Red changes fastest.
    light = _pq_light(signal) if transfer == PQ else _hlg_light(signal) if transfer == HLG else signal**_GAMMA
    light = (light @ _TO_BT709.T).clip(min=0) if wide else light
    if transfer in (PQ, HLG):
        over = (light - _KNEE).clip(min=0) / (1 - _KNEE)
        light = light.clip(max=_KNEE) + (1 - _KNEE) * over / (1 + over)
    return ImageFilter.Color3DLUT(_STEPS, (light.clip(max=1) ** (1 / _GAMMA)).astype(np.float32))


def _pq_light(signal: Light) -> Light:
    """The formulas are those of ITU-R BT.2100. White is 1."""
    root = signal ** (1 / 78.84375)
    return ((root - 0.8359375).clip(min=0) / (18.8515625 - 18.6875 * root)) ** (16384 / 2610) * 10_000 / _WHITE_NITS


def _hlg_light(signal: Light) -> Light:
    scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    light: Light = scene * (scene @ [0.2627, 0.678, 0.0593])[:, None] ** 0.2 * 1000 / _WHITE_NITS
    return light
