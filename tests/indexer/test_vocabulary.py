import pytest

from indexer.vocabulary import MAX_NAMES, read_vocabulary
from store.errors import InvalidInputError


@pytest.fixture
def read(tmp_path):
    def run(text, encoding="utf-8"):
        (tmp_path / "names.txt").write_bytes(text.encode(encoding))
        return read_vocabulary(tmp_path / "names.txt")

    return run


@pytest.mark.parametrize(
    "text",
    [
        "cat\nstop sign,stopsign\ncafé\ncat",
        '# Mine\n\n"cat"\r\n stop  sign ;x\r\n,,\r\ncafé\t\rcat\n',
        "0 cat\n1 stop sign\n2 café\n3 cat\n",
        "4: cat\n1: cat\n2: stop sign, stopsign\n3: café\n",
        'My classes\nid;name\n"1";"cat"\n2;stop sign\n3;café\n4;cat\n',
        "id,name\n0.0,cat\n1.0,stop sign\n2.0,café\n3.0,cat\n",
        "name,id\ncat,3\ncat,0\nstop sign,1\ncafé,2\n",
        "id,supercategory,name\n0,animal,cat\n1,outdoor,stop sign\n2,place,café\n3,animal,cat\n",
        "Label;Count\ncat;1\nstop sign;0\ncafé;3\ncat;2\n",
        '["cat", "stop sign", "café", "cat"]',
        '{"1": "stop sign", "0": "cat", "2": "café", "3": "cat"}',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_each_name_keeps_its_place(read, text, encoding):
    assert read(text, encoding) == ["cat", "stop sign", "café", "cat"]


def test_a_number_may_be_part_of_a_name(read):
    assert read("8 ball\ncat\n7 up\n") == ["8 ball", "cat", "7 up"]
    assert read("0 cat\n1 7 up\n2 747\n") == ["cat", "7 up", "747"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n \n", "holds no names"),
        ("0 cat\n1 dog\n3 bus\n", "'bus' the number 3 where 2 is next"),
        ("1 cat\n1 dog\n", "where 2 is next"),
        ("0,cat\n1,\n2,bus\n3,kite\n", "where 1 is next"),
        ("0 cat\n1 dog\nbus\n3 kite\n", "'bus' has no number"),
        ('{"cat": []}', "one name a line"),
        ("x" * 101, "up to 100 characters"),
        ("cat\n" * (MAX_NAMES + 1), "more than 50,000"),
    ],
    ids=lambda value: value[:20],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(InvalidInputError, match=message):
        read(text)


def test_the_lines_of_faulty_json_are_not_taken_for_names(tmp_path):
    (tmp_path / "names.json").write_text('// exported today\n[\n"cat",\n"dog"\n]')
    with pytest.raises(InvalidInputError, match="not valid JSON"):
        read_vocabulary(tmp_path / "names.json")
