import io
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from indexer.pictures import SUFFIXES, open_picture, read_taken, unread_kind
from store.errors import InvalidInputError, TooLargeError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::PIL.Image.DecompressionBombWarning")


def taken_of(file):
    with file.open("rb") as stream:
        return read_taken(stream, file.name)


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


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF", "JPEG2000", "PPM"])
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


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def test_a_thin_picture_of_millions_of_columns_is_refused_from_its_header():
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", 49_000_000, 1, 1, 0, 0, 0, 0))
    with pytest.raises(TooLargeError, match=r"49000000 x 1 .* for a side"):
        open_picture(io.BytesIO(b"\x89PNG\r\n\x1a\n" + header + png_chunk(b"IDAT", b"")))


def test_a_phones_200_megapixels_are_decoded_smaller():
    content = bytearray(saved(Image.new("L", (64, 64), 128), "JPEG").getvalue())
    size = content.index(b"\xff\xc0") + 5
    content[size : size + 4] = struct.pack(">HH", 12240, 16320)  # libjpeg fills in the blocks that are missing.
    picture = open_picture(io.BytesIO(content), kept_pixels=4_000_000)
    assert (picture.width, picture.height, picture.image.size) == (16320, 12240, (2040, 1530))


def test_any_format_is_reduced_to_the_pixels_that_are_kept():
    picture = open_picture(saved(two_halves(), "PNG"), kept_pixels=600)
    assert (picture.width, picture.height, picture.image.size) == (64, 32, (32, 16))


def directory(*entries, data=b""):
    """A TIFF directory of (tag, type, count, value) entries. `data` begins at 14 + 12 x entries."""
    packed = b"".join(struct.pack("<HHII", *entry) for entry in sorted(entries))
    return b"II*\0" + struct.pack("<IH", 8, len(entries)) + packed + bytes(4) + data


SIDEWAYS = (274, 3, 1, 6)
ODD_EXIF = {
    "signed altitude": directory(
        SIDEWAYS, (34853, 4, 1, 38), data=struct.pack("<HHHIIIii", 1, 6, 10, 1, 56, 0, -12, 1)
    ),
    "resolution as text": directory(SIDEWAYS, (282, 2, 3, 0x3237), (296, 3, 1, 2)),
    "resolution as one byte": directory(SIDEWAYS, (282, 7, 1, 72), (296, 3, 1, 2)),
    "pointers into nothing": directory(SIDEWAYS, (34665, 4, 1, 1 << 31), (34853, 2, 2, 65)),
    "date as a number": directory(SIDEWAYS, (306, 4, 1, 2024), (36867, 3, 2, 7)),
    "two orientations": directory((274, 3, 2, 6 + (6 << 16))),
    "orientation as a byte": directory((274, 1, 1, 6)),
}


def with_exif(format, exif):
    """Written over a placeholder, since the encoders would refuse or rewrite odd metadata."""
    placeholder = directory((270, 2, 120, 26), data=b"x" * 119 + b"\0")
    content = saved(two_halves(), format, exif=b"Exif\0\0" + placeholder).getvalue()
    assert placeholder in content
    return io.BytesIO(content.replace(placeholder, exif.ljust(len(placeholder), b"\0")))


@pytest.mark.parametrize("exif", ODD_EXIF.values(), ids=ODD_EXIF)
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_odd_tags_cost_neither_the_photo_nor_its_orientation(format, exif):
    picture = open_picture(with_exif(format, exif))
    assert (picture.width, picture.height, picture.image.size, picture.taken) == (32, 64, (32, 64), None)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "HEIF", "AVIF"])
def test_whatever_the_metadata_holds_the_picture_opens(format):
    rng = np.random.default_rng(0)
    noise = [start + rng.bytes(60) for start in (b"", b"II*\0", b"II*\0\x08\0\0\0\x04\0") for _ in range(3)]
    for exif in [*ODD_EXIF.values(), *noise]:
        assert sorted(open_picture(with_exif(format, exif)).image.size) == [32, 64]


@pytest.mark.parametrize("odd", [(), ((34665, 4, 1, 1 << 31), (34853, 2, 2, 65), (700, 3, 1, 5))])
@pytest.mark.parametrize(("turn", "quarters"), [(1, 0), (3, 2), (6, -1), (8, 1)])
def test_a_rotated_grey_tiff_on_disk(turn, quarters, odd, tmp_path):
    pixels = np.arange(24 * 8, dtype=np.uint8).reshape(8, 24)
    tags = {256: 24, 257: 8, 258: 8, 259: 1, 262: 1, 273: 134 + 12 * len(odd), 274: turn, 277: 1, 278: 8, 279: 192}
    file = tmp_path / "scan.tif"
    file.write_bytes(directory(*((tag, 3, 1, value) for tag, value in tags.items()), *odd, data=pixels.tobytes()))
    picture = open_picture(file)
    assert np.array_equal(np.asarray(picture.image)[..., 0], np.rot90(pixels, quarters))
    assert (picture.width, picture.height) == picture.image.size


@pytest.mark.parametrize("trailer", [b"", bytes(16) + b"\0\0\0\x18ftypmp42\xff\x42" + bytes(99), b"\xff\xd8\xff\xc0x"])
@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_blocks": 2}])
def test_a_jpeg_without_its_end_marker(options, trailer):
    whole = saved(two_halves(), "JPEG", exif=b"Exif\0\0" + directory(SIDEWAYS), **options)
    picture = open_picture(io.BytesIO(whole.getvalue()[:-2] + trailer))
    assert picture.image.tobytes() == open_picture(whole).image.tobytes()


@pytest.mark.parametrize("segment", [b"\xff\xe0\0\x06JFIF", b"\xff\xe2\0\x0eICC_PROFILE\0", b"\xff\xe2\0\x08MPF\0II"])
def test_a_jpeg_with_a_malformed_segment(segment):
    content = saved(two_halves(), "JPEG").getvalue()
    assert_halves(open_picture(io.BytesIO(content[:2] + segment + content[2:])), (200, 30, 30), (30, 30, 200))


@pytest.mark.parametrize(
    "chunk",
    [
        png_chunk(b"zTXt", b"history\0\0" + zlib.compress(bytes(2_000_000))),
        png_chunk(b"iCCP", b"profile\0\7nonsense"),
        png_chunk(b"tEXt", b"a\0b")[:-4] + bytes(4),
        png_chunk(b"pHYs", b"\1"),
    ],
    ids=["huge text", "odd profile", "wrong checksum", "short chunk"],
)
def test_a_png_with_an_odd_chunk_before_or_after_its_pixels(chunk):
    content = saved(two_halves(), "PNG").getvalue()
    for at in (33, len(content) - 12):
        assert_halves(open_picture(io.BytesIO(content[:at] + chunk + content[at:])), (200, 30, 30), (30, 30, 200))


def dated(original=None, **first_directory):
    exif = Image.Exif()
    exif.update({{"saved": 306, "misplaced": 36867}[name]: value for name, value in first_directory.items()})
    if original:
        exif.get_ifd(34665)[36867] = original
    return {"exif": exif.tobytes()}


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF"])
def test_the_date_taken_in_every_format(format, tmp_path):
    file = tmp_path / "photo"
    two_halves().save(file, format, **dated("2024:07:01 18:30:05", saved="2025:01:01 00:00:00"))
    assert open_picture(file).taken == taken_of(file) == "2024-07-01T18:30:05"


@pytest.mark.parametrize(
    ("metadata", "taken"),
    [
        ({}, None),
        (dated("0000:00:00 00:00:00"), None),
        (dated("    :  :     :  :  ", saved="2020:02:29 01:02:03"), "2020-02-29T01:02:03"),
        (dated("2023:02:30 10:00:00"), None),
        (dated(misplaced="2019-05-06T07:08:09.5+02:00"), "2019-05-06T07:08:09"),
        (
            {"xmp": b'<x photoshop:DateCreated="1987-06-05"/>'} | dated(saved="2025:01:01 00:00:00"),
            "1987-06-05T00:00:00",
        ),
        ({"xmp": b"<xmp:CreateDate>2011-12-13T14:15Z</xmp:CreateDate>"}, "2011-12-13T14:15:00"),
    ],
)
def test_dates_as_programs_write_them(metadata, taken):
    assert open_picture(saved(two_halves(), "JPEG", **metadata)).taken == taken


def test_a_png_keeps_xmp_in_a_text_chunk():
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", "<x exif:DateTimeOriginal='2001-02-03T04:05:06'/>")
    assert open_picture(saved(two_halves(), "PNG", pnginfo=text)).taken == "2001-02-03T04:05:06"


def test_camera_raw_is_developed_upright_and_dated(tmp_path):
    sensor = np.full((64, 128), 2000, "<u2")
    sensor[:, 64:] = 40000
    tags = {254: 0, 256: 128, 257: 64, 258: 16, 259: 1, 262: 32803, 274: 6, 277: 1, 278: 64, 279: sensor.nbytes}
    dng = [(33421, 3, 2, 0x20002), (33422, 1, 4, 0x02010100), (50706, 1, 4, 0x0401)]
    date_at = 14 + 12 * (len(tags) + len(dng) + 2)
    entries = [*((tag, 4, 1, value) for tag, value in tags.items() if tag != 274), SIDEWAYS, *dng]
    content = directory(*entries, (306, 2, 20, date_at), (273, 4, 1, date_at + 20), data=b"2022:03:04 05:06:07\0")
    file = tmp_path / "DSC0001.DNG"
    file.write_bytes(content + sensor.tobytes())

    assert ".dng" in SUFFIXES
    for picture in (open_picture(file), open_picture(io.BytesIO(file.read_bytes()), enough=16, name=file.name)):
        grey = np.asarray(picture.image.convert("L"))
        assert (picture.width, picture.height, picture.taken) == (64, 128, "2022-03-04T05:06:07")
        assert grey[:8].mean() + 100 < grey[-8:].mean()
    assert taken_of(file) == "2022-03-04T05:06:07"
    file.write_bytes(b"II*\0" + bytes(2000))
    with pytest.raises(InvalidInputError, match="camera RAW"):
        open_picture(file)


def test_a_jpeg_under_a_raw_files_name_is_read(tmp_path):
    exif = Image.Exif()
    exif[306] = "2022:03:04 05:06:07"
    Image.new("RGB", (40, 30)).save(tmp_path / "a.CR2", "JPEG", exif=exif)
    assert (open_picture(tmp_path / "a.CR2").width, taken_of(tmp_path / "a.CR2")) == (40, "2022-03-04T05:06:07")


def test_kinds_that_are_not_read_have_names():
    kinds = [unread_kind(Path(name)) for name in ("a.MOV", "a.jxl", "a.HIF", "a.txt")]
    assert kinds == [None, "JPEG XL", None, None] and ".hif" in SUFFIXES
