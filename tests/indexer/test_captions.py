import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.captions import read_captions
from store.errors import InvalidInputError
from store.inputs.text import read_text

CAPTIONS = {"a.jpg": ['A man, smiling, holds a "Stop" sign .', "Two dogs in a café"], "b.jpg": ["A cat’s bed; empty"]}
ROWS = [(name, number, text) for name, texts in CAPTIONS.items() for number, text in enumerate(texts)]


def table(rows, **dialect):
    csv.writer(text := io.StringIO(), **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


PAIRS = [(name, text) for name, _, text in ROWS]
TOKENS = [(f"{name}#{number}", text) for name, number, text in ROWS]
COLUMNS = {"image": [name for name, _ in PAIRS], "caption": [text for _, text in PAIRS]}
FILES = {
    "coco": json.dumps(
        {
            "images": [{"id": ord(name[0]), "file_name": name} for name in [*CAPTIONS, "c.jpg"]],
            "annotations": [{"image_id": str(ord(name[0])), "caption": f" {text}\n"} for name, text in PAIRS],
        },
        indent=1,
    ),
    "karpathy": json.dumps(
        {"images": [{"filename": name, "sentences": [{"raw": t} for t in texts]} for name, texts in CAPTIONS.items()]}
    ),
    "jsonl": "\n\n".join(json.dumps({"file_name": n, "text": t, "id": 1}, ensure_ascii=False) for n, t in PAIRS),
    "json list": json.dumps([{"image": name, "captions": texts} for name, texts in CAPTIONS.items()]),
    "json object": json.dumps(CAPTIONS),
    "tokens": "".join(f"{token}\t{text}\n" for token, text in TOKENS),
    "tokens with spaces": "".join(f"{token} {text}\n" for token, text in TOKENS),
    "tokens from a spreadsheet": "My captions\n" + table(TOKENS, delimiter="\t"),
    "tokens with commas": table(TOKENS, quoting=csv.QUOTE_ALL),
    "tokens with notes": table([(*row, "checked") for row in TOKENS], delimiter="\t"),
    "results.csv": "image_name| comment_number| comment\n" + "".join(f"{n}| {i}| {t}\n" for n, i, t in ROWS),
    "results.csv with its broken row": "image_name| comment_number| comment\n"
    + "".join(f"{n}| {i}{'   ' if i else '| '}{t}\n" for n, i, t in ROWS),
    "captions.txt": table([("image", "caption"), *PAIRS]),
    "no header": table(PAIRS),
    "no header, names last": table([row[::-1] for row in PAIRS]),
    "no quotes": "image,caption\n" + "".join(f"{n},{t}\n" for n, t in PAIRS),
    "spaced": "image, caption\n" + "".join(f"{n}, {table([[t]])}" for n, t in PAIRS),
    "spreadsheet": "sep=;\nPhoto;Holiday 2024\n;;\n"
    + table([("Text", "File Name", "Notes", ""), *((t, n, "x", "") for n, t in PAIRS), ("", "", "")], delimiter=";"),
    "one header twice": table([("photo", "caption", "caption"), *((n, *t) for n, t in CAPTIONS.items())]),
    "pandas index": table([("", "image", "caption"), *((i, n, t) for n, i, t in ROWS)]),
    "joined": table([("image", "caption"), PAIRS[0], ("image", "caption"), *PAIRS[1:]]),
    "json list in a cell": table([("raw", "filename"), *((json.dumps(t), n) for n, t in CAPTIONS.items())]),
    "python list in a cell": table([("image", "captions"), *CAPTIONS.items()]),
    "numpy list in a cell": table(
        [("image", "text"), *((n, f"[{' '.join(map(repr, t))}]") for n, t in CAPTIONS.items())]
    ),
    "kohya": json.dumps({name: {"caption": texts, "tags": "x, y"} for name, texts in CAPTIONS.items()}),
    "row ids": table([("id", "img_loc", "caption"), *((i, n, t) for i, (n, t) in enumerate(PAIRS))]),
    "numbered images": table([("image_id", "source", "caption"), *((i, n, t) for n, i, t in ROWS)]),
    "a mask first": table([("mask_path", "pic", "caption"), *(("m.png", n, t) for n, t in PAIRS)]),
    "row ids in json": json.dumps([{"id": i, "captioning": n, "caption": t} for n, i, t in ROWS]),
    "textcaps": json.dumps({"name": "x", "data": [{"image_path": n, "caption_str": t} for n, t in PAIRS]}),
    "pandas by row": json.dumps({i: {"image": n, "caption": t} for i, (n, t) in enumerate(PAIRS)}),
    "pandas by column": json.dumps({key: dict(enumerate(each)) for key, each in COLUMNS.items()}),
    "pandas split": json.dumps({"columns": list(COLUMNS), "index": [0, 1, 2], "data": PAIRS}),
    "missing values": table([("image", "caption"), *PAIRS, ("a.jpg", "nan"), ("c.jpg", "#N/A"), ("d.jpg", "[]")]),
    "label studio": json.dumps(
        [
            {"id": 1, "data": {"image": n}, "annotations": [{"result": [{"type": "textarea", "value": {"text": t}}]}]}
            for n, t in CAPTIONS.items()
        ]
    ),
    "one column a caption": table([("photo", "caption_1", "caption_2"), *((n, *t) for n, t in CAPTIONS.items())]),
}


@pytest.fixture
def read(tmp_path):
    def run(text, encoding="utf-8", column=None, photo_column=None):
        (tmp_path / "captions.txt").write_bytes(text.encode(encoding))
        return read_captions(tmp_path / "captions.txt", column, photo_column)

    return run


@pytest.mark.parametrize("form", FILES)
def test_every_form_gives_the_same_captions(read, form):
    for encoding, end in [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")]:
        assert read(FILES[form].replace("\n", end), encoding) == CAPTIONS


@given(st.lists(st.text('ab ,;|\t"\n', max_size=8).map("x{}".format), min_size=1, max_size=4), st.sampled_from(",;"))
def test_any_quoted_caption_survives(tmp_path_factory, texts, separator):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text(table([("image", "caption"), *(("a.jpg", text) for text in texts)], delimiter=separator))
    assert read_captions(path) == {"a.jpg": [" ".join(text.split()) for text in texts]}


@pytest.mark.parametrize(
    "text", ["Öl", "café", "猫", "قطة", "Ein großer Bär", "кот 👩‍🔬", "£5 — “so”", "µ", "a dog runs\0 to a café"]
)
def test_short_utf8_is_not_taken_for_another_encoding(tmp_path, text):
    for padding in ("", "\n"):
        (tmp_path / "a.txt").write_bytes((text + padding).encode())
        assert read_text(tmp_path / "a.txt") == text + padding


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("text", ["", "×2 ½", "© on €", "a dog\n" * 100_000 + "café"], ids=len)
def test_symbols_and_late_accents_survive(tmp_path, text, encoding):
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "a.txt") == text


@pytest.mark.parametrize("content", [bytes(range(256)), "a.jpg,قطة على سرير\n".encode("utf-16-le")], ids=len)
def test_what_is_not_text_is_refused(tmp_path, content):
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(InvalidInputError, match="not text in a known encoding"):
        read_text(tmp_path / "a.txt")


def test_coco_with_another_key_for_the_file_needs_it_named(read):
    text = FILES["coco"].replace("file_name", "filename")
    with pytest.raises(InvalidInputError, match="--photo-column with one of: id, filename"):
        read(text)
    assert read(text, photo_column="filename") == CAPTIONS


def test_literal_quotes_never_swallow_rows(read):
    texts = ['" Hello " says a man', '"An open quote', 'A screen of 12"', '" All of it "']
    assert read("".join(f"a.jpg#{n}\t{text}\n" for n, text in enumerate(texts))) == {"a.jpg": texts}
    assert read("image\tcaption\n" + "".join(f"a.jpg\t{text}\n" for text in texts[1:3])) == {"a.jpg": texts[1:3]}


def test_a_column_can_be_chosen(read):
    text = "file_name,English,German\na.jpg,A cat,Eine Katze\n"
    with pytest.raises(InvalidInputError, match="--caption-column with one of: English, German"):
        read(text)
    assert read(text, column="german") == {"a.jpg": ["Eine Katze"]}
    with pytest.raises(InvalidInputError, match="no caption column 'French'"):
        read(text, column="French")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("id,caption\n1,A cat\n", "1"),
        ("id,split,caption\n1,train,A cat\n", "1"),
        ("id,img_path,caption\n1,2,A cat\n", "2"),
        ("id,url,caption\n1,https://example.org/2.jpg,A cat\n", "https://example.org/2.jpg"),
        ("key,url,caption\nab,https://example.org/2.jpg,A cat\n", "ab"),
        ("image_id,url,caption\n1,https://example.org/2.jpg,A cat\n", "https://example.org/2.jpg"),
        ("img_id,img_name,caption\n0,1,A cat\n", "1"),
        ("id,image_id,caption\n37,1,A cat\n", "1"),
        ("imgid,cocoid,caption\n0,139,A cat\n", "139"),
        ("filename,path,caption\n1.jpg,trip/1.jpg,A cat\n", "trip/1.jpg"),
        ('{"image": {"caption": "A cat"}}', "image"),
        ('{"dog": {"img_id": 0, "caption": "A cat"}}', "dog"),
        ('{"caption": {"a.jpg": "A cat"}}', "a.jpg"),
        (
            '{"images": [{"id": 1, "file_name": "2.jpg"}], "annotations": [{"image_id": 2, "caption": "A cat"}]}',
            "id 2, which 'images' lacks",
        ),
    ],
)
def test_a_rows_number_names_a_photo_only_if_nothing_else_does(read, text, name):
    assert read(text) == {name: ["A cat"]}


def test_a_rows_number_does_not_stand_in_for_names_that_were_lost(read):
    with pytest.raises(InvalidInputError, match=r"'id' counts the rows.*one of: id, file_name"):
        read("id,file_name,caption\n1,,A cat\n2,,A dog\n")


def test_the_photo_column_can_be_chosen(read):
    assert read("id,shot,caption\n1,b,A cat\n", photo_column="Shot") == {"b": ["A cat"]}
    with pytest.raises(InvalidInputError, match="no column 'frame'"):
        read("id,shot,caption\n1,b,A cat\n", photo_column="frame")


@pytest.mark.parametrize("text", ["[dog] in a park", '["a" sign] on a wall', "Bus 12 at 10:45", "4 dogs, 2 cats", "🐕"])
def test_text_that_only_resembles_a_list_or_a_label_is_a_caption(read, tmp_path, text):
    assert read(table([("image", "caption"), ("a.jpg", text)])) == {"a.jpg": [text]}
    assert read_captions(folder_of(tmp_path / "f", {"a.jpg": "", "a.txt": text})) == {"a.jpg": [text]}


def folder_of(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize(
    "labels",
    [
        "0 0.5 0.5 0.2 0.3\n1 1e-05 0.2 0.1 0.1\n",
        "3",
        "684,8,273,116,0,0,0,0",
        "Car 0.00 0 -1.57 599.41 156.40 629.75 189.25 2.85 2.63 12.34 0.47 1.49 69.44 -1.56",
        "Traffic light 1.2 3.4 50 60",
        "imagesource:GoogleEarth\ngsd:0.14\n2753 2408 2861 2385 2888 2468 2805 2502 plane 0",
        "377,117,463,117,465,130,378,130,Grand Theatre",
        "class,x,y,w,h\ndog,1,2,3,4",
        '{"shapes": [{"label": "dog"}]}',
        "# PASCAL Annotation Version 1.00\nImage filename : a.jpg",
    ],
)
def test_label_files_are_no_captions(tmp_path, labels):
    with pytest.raises(InvalidInputError, match="label files"):
        read_captions(folder_of(tmp_path, {"a.jpg": "", "a.txt": labels}))
    found = read_captions(folder_of(tmp_path, {"a.caption": "A dog"}))
    assert (found, found.label_files) == ({"a.jpg": ["A dog"]}, 1)


def test_a_sidecar_goes_to_the_one_photo_that_can_own_it(tmp_path):
    photos = ["two.jpg", "two.png", "raw.jpg", "raw.NEF", "own.jpg", "own.png", "cafe\u0301.jpg", "made.png"]
    texts = {"two.txt": "Either", "raw.txt": "A shot", "own.txt": "JPEG", "own.png.txt": "PNG", "café.txt": "A café"}
    texts["made.txt"] = "A fox\nNegative prompt: dog\nSteps: 20, Sampler: Euler"
    found = read_captions(folder_of(tmp_path, dict.fromkeys(photos, "") | texts))
    expected = ["A shot", "A shot", "JPEG", "PNG", "A café", "A fox"]
    assert found == {photo: [text] for photo, text in zip(photos[2:], expected, strict=True)}
    assert found.shared_sidecars == ["two.txt"]


def test_invisible_characters_are_dropped(read):
    assert read('{"a.jpg": "\\u001b[32mA\\ud83d\\tcat\\u0000"}') == {"a.jpg": ["A cat"]}
    assert read("image,caption\na.jpg,A cafe\u0301\0\n") == {"a.jpg": ["A café"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no captions"),
        ("Just some prose", "fits no caption format"),
        ('{"images": [', "line 1: this is not JSON"),
        ('{"data": [{"image": "a.jpg", "text": "A"}, null]}', "record 2 is not an object"),
        ('[{"id": 77, "shots": ["a.jpg"], "text": "A"}]', "where one photo's name should be"),
        ("[[1]]", "record 1 is not an object"),
        ('{"images": [], "annotations": [{"image_id": 1, "bbox": []}]}', "COCO's boxes"),
        ('{"images": [], "annotations": [{"image_id": 1, "caption": 5}]}', "annotation 1 has 5 where"),
        ('{"annotations": [], "images": [{"id": 1, "file_name": "a"}, {"id": 1, "file_name": "b"}]}', "share the id 1"),
        ('{"file_name": "a.jpg", "text": "A"}\n{"text": "B"}', "record 2 has no 'file_name'"),
        ('image,caption\na.jpg,"A cat\nb.jpg,A dog\n', "line 2: a quoted cell is malformed"),
        ('image,caption\na.jpg,"A cat\nb.jpg,A screen of 12"\n', "line 2: a quoted cell is malformed"),
        ("image,caption\na.jpg,A cat\n,A dog\n", "line 3: the caption 'A dog' has no photo"),
        ("image,caption\na.jpg,A cat\nb.jpg;A dog\n", "line 3: expected ','"),
        ("image,caption,split\na.jpg,A cat, asleep,train\n", "line 2: 4 cells under 3 headers"),
        ("a.jpg,0,A cat\n", "line 1: it has 3 cells"),
        ("image_name| comment_number\na.jpg| 0\n", "not clear which column"),
        ("a.jpg,0\nb.jpg,1\n", "numbers where captions should be"),
        ("image,text\na.jpg,0 0.5 0.5 0.2 0.3\n", "numbers where captions should be"),
        ("filename,label\na.jpg,cat\n", "--caption-column with one of: label"),
        ("id,shot,caption\n1,b,A cat\n2,a,A dog\n", "'id' counts the rows.*--photo-column with one of: id, shot"),
        ("before,after,caption\na.jpg,b.jpg,A cat\n", "--photo-column with one of: before, after"),
        ('{"file_names": ["a.jpg", "b.jpg"], "text": ["A", "B"], "n": 2}', "where one photo's name should be"),
        (json.dumps(COLUMNS), "where one photo's name should be"),
        (table([row[::-1] for row in TOKENS], delimiter="\t"), "fits no caption format"),
        ("a.jpg#0\tA cat\nasleep\n", "line 2: expected name.jpg#0"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(InvalidInputError, match=message):
        read(text)


def test_a_folder_gives_its_metadata_and_sidecars(tmp_path):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    files = {
        "train/metadata.jsonl": '{"file_name": "1.jpg", "text": "A cat"}',
        "test/Metadata.csv": "file_name,text\n1.jpg,A dog",
        "more/IMG.JPG": "",
        "more/img.TXT": "A bus\r\n\r\nA red bus",
        "more/b.png": "",
        "more/b.png.txt": "A boat",
        "more/README.txt": "Not a caption",
        "$RECYCLE.BIN/metadata.csv": "file_name,text\n1.jpg,Deleted",
        "#snapshot/1.jpg": "",
        "#snapshot/1.txt": "Earlier",
        ".trash/metadata.csv": "file_name,text\n1.jpg,Old",
    }
    folder_of(tmp_path, files)
    parquet.write_table(pyarrow.table({"file_name": ["2.jpg"], "text": [["A kite"]]}), tmp_path / "metadata.parquet")
    assert read_captions(tmp_path) == {
        "2.jpg": ["A kite"],
        "more/IMG.JPG": ["A bus", "A red bus"],
        "more/b.png": ["A boat"],
        "test/1.jpg": ["A dog"],
        "train/1.jpg": ["A cat"],
    }


@pytest.mark.parametrize(
    ("file", "count"),
    [("coco/captions.json", 12_506), ("flickr8k/captions.en.token", 12_500), ("flickr8k/captions.ar.token", 7_500)],
)
def test_published_files(data, file, count):
    captions = read_captions(data / file)
    assert (len(captions), sum(map(len, captions.values()))) == (2500, count)
