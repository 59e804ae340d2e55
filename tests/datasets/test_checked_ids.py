"""An id that was written down is not silently taken for another collection's patch."""

import pytest

from service.evaluation.recall import evaluate
from service.evaluation.schemas import EvaluationQuery, EvaluationRequest
from store import Collection
from store.checked_ids import checked_id
from store.errors import InvalidInputError
from wordpatch import find


@pytest.fixture
def ids(engine, tmp_path):
    """Patch 5's checked id, and that of another collection's patch 5."""
    own = engine.collection.patch(5)
    with Collection.create(tmp_path / "other", engine.collection.space) as other, other.writer("test") as writer:
        writer.put([(photo, regions) for photo, regions in engine.collection.scan(8, 16)])
        return checked_id(own), checked_id(other.patch(5))


def test_each_command_takes_what_search_prints_and_refuses_another_collections(cli, engine, ids):
    own, foreign = ids
    where = ("-c", engine.directory)
    assert cli("search", "[dog]", "--right", own.upper(), "-k", 1, *where).out.split()[-1] == own
    for command in (["search", "[dog]", "--wrong"], ["find", "[dog]", "--right"], ["similar"]):
        assert cli(*command, own, *where).code == 0
        assert "another collection" in cli(*command, foreign, *where).err
    assert "another collection" in cli("ground", foreign, "a dog", *where).err
    assert f"they mean {own} (" in cli("find", "[dog]", "--right", 5, *where).out


def test_an_evaluation_checks_its_ids(engine, ids):
    queries = [EvaluationQuery(caption="[dog]", patch_id=written) for written in ids]
    _, (own, foreign) = evaluate(engine, EvaluationRequest(queries=queries))
    assert (own.patch_id, own.problem, foreign.patch_id) == (5, None, None)
    assert "another collection" in foreign.problem


def test_a_table_of_marks_is_checked_or_says_what_it_means(engine, ids, tmp_path):
    def found(marks):
        (tmp_path / "marks.csv").write_text(f"class,query,right\ndog,[dog],{marks}\n")
        return find(engine, tmp_path / "marks.csv")

    own, foreign = ids
    checked = found(own)
    assert (next(iter(checked)).id, checked.result.notes) == (5, [])
    assert f"{own} (" in found("5").result.notes[-1]
    assert checked.result.patches == found("5").result.patches
    for marks, cause in ((foreign, "another collection"), ("5 99999", "never had a patch 99999")):
        with pytest.raises(InvalidInputError, match=cause):
            found(marks)


def test_ground_prints_ids_with_their_check_letters(cli, engine):
    asked = ("ground", 5, "a [dog]", "-c", engine.directory)
    (thing,) = cli(*asked, "--json").json()["things"]
    assert cli(*asked).out.split()[-1] == checked_id(engine.collection.patch(thing["patch_id"]))
