import io

import numpy as np
import pytest
from PIL import Image

from indexer.pictures import open_picture
from store.errors import InvalidInputError, TooLargeError


def two_halves(mode="RGB", left=(200, 30, 30), right=(30, 30, 200), size=(64, 32)):
    image = Image.new(mode, size, right)
    image.paste(Image.new(mode, (size[0] // 2, size[1]), left))
    return image


def saved(image, format, **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return io.BytesIO(buffer.getvalue())


def assert_halves(picture, left, right):
    assert (picture.image.mode, picture.width, picture.height) == ("RGB", 64, 32)
    assert np.allclose([picture.image.getpixel((8, 16)), picture.image.getpixel((56, 16))], [left, right], atol=8)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF"])
def test_formats(format):
    assert_halves(open_picture(saved(two_halves(), format)), (200, 30, 30), (30, 30, 200))


@pytest.mark.parametrize(
    ("image", "format", "left", "right"),
    [
        (two_halves().convert("CMYK"), "JPEG", (200, 30, 30), (30, 30, 200)),
        (two_halves("L", 40, 180), "JPEG", (40,) * 3, (180,) * 3),
        (two_halves("I;16", 40 * 257, 180 * 257), "PNG", (40,) * 3, (180,) * 3),
        (two_halves("I;16", 40 * 257, 180 * 257), "TIFF", (40,) * 3, (180,) * 3),
        (two_halves("F", 0.5, 1.0), "TIFF", (128,) * 3, (255,) * 3),
        (two_halves("RGBA", (0, 0, 0, 0), (30, 30, 200, 255)), "PNG", (255,) * 3, (30, 30, 200)),
        (two_halves("RGBA", (0, 0, 0, 0), (30, 30, 200, 255)), "GIF", (255,) * 3, (30, 30, 200)),
        (two_halves("LA", (0, 0), (90, 255)), "PNG", (255,) * 3, (90,) * 3),
    ],
)
def test_colour_modes(image, format, left, right):
    assert_halves(open_picture(saved(image, format)), left, right)


@pytest.mark.parametrize("enough", [None, 8])
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "HEIF", "TIFF"])
def test_a_photo_taken_sideways_is_turned_once(format, enough):
    exif = Image.Exif()
    exif[274] = 6
    picture = open_picture(saved(two_halves(), format, exif=exif.tobytes()), enough=enough)
    width, height = picture.image.size
    assert (picture.width, picture.height, height // width) == (32, 64, 2)
    assert np.allclose(picture.image.getpixel((width // 2, height // 8)), (200, 30, 30), atol=12)


def test_a_large_jpeg_is_decoded_small_but_keeps_its_size():
    picture = open_picture(saved(two_halves(size=(1600, 800)), "JPEG"), enough=200)
    assert (picture.image.size, picture.width) == ((400, 200), 1600)


def test_damaged_exif_does_not_cost_the_photo():
    assert_halves(open_picture(saved(two_halves(), "JPEG", exif=b"Exif\0\0nonsense")), (200, 30, 30), (30, 30, 200))


def test_an_oversized_photo_is_refused_from_its_header():
    header = saved(two_halves(size=(640, 320)), "PNG").read(100)
    with pytest.raises(TooLargeError, match="640 x 320"):
        open_picture(io.BytesIO(header), max_pixels=1000)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "HEIF", "TIFF"])
def test_a_truncated_photo_is_an_input_error(format):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64, 3), dtype=np.uint8))
    content = saved(noise, format).getvalue()
    with pytest.raises(InvalidInputError):
        open_picture(io.BytesIO(content[: len(content) // 2]))
