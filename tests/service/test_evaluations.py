import json
import threading

import pytest

from service.evaluation import jobs
from service.evaluation.queries_file import read_queries
from store.errors import InvalidInputError
from tests.serving import serving
from tests.waiting import job_at
from wordpatch import Engine, EvaluationRequest, evaluate

# Photo night/0.png holds patches 0 to 3; its first two are a yellow chair and a red kite.
QUERIES = [
    {"caption": "a yellow chair", "word": "chair", "patch_id": 0},
    {"caption": "a red kite", "word": "kite", "image": "night/0.png", "box": [25, 9, 45, 55]},
    {"caption": "a red kite", "word": "kite", "patch_id": 0},
    {"caption": "a red kite", "word": "kite", "patch_id": 99_999},
    {"caption": "a red kite", "word": "cat", "patch_id": 1},
    {"caption": "a red kite", "word": "kite", "image": "night/0.png", "box": [0, 0, 96, 64]},
    {"caption": "a red kite", "word": "kite", "image": "absent.png", "box": [0, 0, 96, 64]},
    {"caption": "a \u200b", "span": [2, 3], "patch_id": 1},
]


def wait_for(api, job_id, *statuses):
    return job_at(api, f"/v1/evaluations/{job_id}", statuses)


def evaluated(api, **request):
    response = api.post("/v1/evaluations", json=request)
    assert (response.status_code, response.json()["status"]) == (202, "queued")
    return wait_for(api, response.json()["id"], "done", "failed")


def test_unanswerable_queries_are_misses_and_are_shown(server, trained):
    api = server(trained)
    job = evaluated(api, ks=[1, 2], queries=QUERIES)
    result, ranks = job["result"], api.get(f"/v1/evaluations/{job['id']}/ranks").json()["ranks"]
    assert result["instance_recall"] == result["category_recall"] == {"1": 2 / 8, "2": 3 / 8}
    assert [result[name] for name in ("queries", "unanswerable", "gallery_size", "exact")] == [8, 5, 2, True]
    assert [entry["rank"] for entry in ranks] == [1, 1, 2, *[None] * 5]
    causes = ["no patch 99999", "not a whole word", "IoU 0.5", "no photo absent.png", "no token"]
    assert all(cause in entry["problem"] for cause, entry in zip(causes, result["unanswered"], strict=True))
    assert [(miss["query"], miss["best_patch_id"]) for miss in result["worst_misses"]] == [(2, 1)]


def test_ranks_in_the_whole_collection_are_those_of_search(server, trained):
    api = server(trained)
    job = evaluated(api, gallery="collection", queries=QUERIES[:1])
    found = api.post("/v1/search", json={"caption": "a yellow chair", "word": "chair", "k": 100}).json()["patches"]
    (entry,) = api.get(f"/v1/evaluations/{job['id']}/ranks").json()["ranks"]
    assert (found[entry["rank"] - 1]["id"], entry["category_rank"], job["result"]["gallery_size"]) == (0, 1, 640)


@pytest.mark.parametrize("gallery", ["collection", "targets"])
def test_marks_context_and_several_targets_rank_as_a_search_does(trained_template, gallery):
    asked = {"caption": "a yellow [chair]", "right": [0], "wrong": [5]}
    among = [each for each in range(640) if each not in (0, 5)]
    with Engine(trained_template) as engine:

        def order(**options):
            apart = {"max_overlap": 1} if gallery == "targets" else {}
            return [hit.id for hit in engine.search(k=640, **options, **apart).patches if hit.id in among]

        def ranks(query, **request):
            others = [{"caption": "a cat", "targets": [{"patch_id": each} for each in among]}]
            fields = {"queries": [query | {"targets": targets}, *others], "ks": [3, 40], "gallery": gallery}
            return evaluate(engine, EvaluationRequest(**fields, **request))

        found = order(**asked, context=0)
        assert found[:40] not in (order(**asked)[:40], order(caption=asked["caption"], context=0)[:40])
        targets = [{"patch_id": each} for each in (found[30], found[2], 0, 99_999)]
        result, (outcome, _) = ranks(asked, context=0)
        assert ranks(asked | {"context": 0}, context=2)[1][0] == outcome
    assert [each.rank for each in outcome.targets] == [31, 3, None, None]
    assert (outcome.rank, outcome.patch_id, outcome.problem) == (3, found[2], None)
    assert "one of the query's marks" in outcome.targets[2].problem
    assert result.target_recall == pytest.approx({"3": (1 / 4 + 3 / 638) / 2, "40": (2 / 4 + 40 / 638) / 2}, abs=0.002)


def test_held_out_pairs_agree_with_training_and_the_command(server, trained, cli):
    api = server(trained)
    result = evaluated(api)["result"]
    reported = api.get("/v1/info").json()["probe"]["metrics"]["held_out"]
    assert {name: result[name] for name in reported} == reported
    assert result["seen_in_training"] == 0
    assert cli("evaluate", "-c", trained, "--json").json() == result
    everywhere = [{"caption": "a cat", "word": "cat", "patch_id": 4 * photo} for photo in range(160)]
    assert 100 < evaluated(api, queries=everywhere)["result"]["seen_in_training"] < 160


@pytest.fixture
def held(monkeypatch):
    """Jobs report progress but go no further until this is set."""
    release = threading.Event()

    def slow(engine, request, progress):
        while not release.wait(0.01):
            progress("Evaluating", 1, 2)
        return evaluate(engine, request, progress)

    monkeypatch.setattr(jobs, "evaluate", slow)
    return release


def test_jobs_are_bounded_listed_cancelled_and_survive_a_restart(trained, held):
    with serving(trained, max_jobs=3) as api:
        first, second, third = (api.post("/v1/evaluations", json={}).json()["id"] for _ in range(3))
        assert api.post("/v1/evaluations", json={}).status_code == 429
        wait_for(api, first, "running")
        assert api.post("/v1/search", json={"caption": "cat", "word": "cat"}).status_code == 200
        assert api.post(f"/v1/evaluations/{first}/cancel").json()["status"] == "cancelled"
        wait_for(api, second, "running")
    held.set()
    with serving(trained) as api:
        wait_for(api, third, "done")
        listed = [(job["id"], job["status"]) for job in api.get("/v1/evaluations").json()["evaluations"]]
        assert listed == [(third, "done"), (second, "done"), (first, "cancelled")]


def test_only_the_latest_finished_jobs_are_kept(server, trained, monkeypatch):
    monkeypatch.setattr("service.jobs.KEPT_FINISHED", 2)
    api = server(trained)
    made = [evaluated(api, queries=QUERIES[:1])["id"] for _ in range(4)]
    assert [job["id"] for job in api.get("/v1/evaluations").json()["evaluations"]] == made[:1:-1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n\r\n", "\r"])
def test_a_queries_file_as_people_save_it(tmp_path, encoding, line_end):
    query = {"caption": "un café noir", "word": "café", "patch_id": 3.0}
    (tmp_path / "q.jsonl").write_bytes(line_end.join([json.dumps(query, ensure_ascii=False)] * 2).encode(encoding))
    read = read_queries(tmp_path / "q.jsonl")
    assert [entry.model_dump(exclude_unset=True, exclude={"line"}) for entry in read] == [query] * 2


def test_a_bad_line_is_named(tmp_path):
    (tmp_path / "q.jsonl").write_text(json.dumps(QUERIES[0]) + '\n\n{"caption": "a cat", "word": "cat"}\n')
    with pytest.raises(InvalidInputError, match=r"line 3.*patch_id, or image and box"):
        read_queries(tmp_path / "q.jsonl")
