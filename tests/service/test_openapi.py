import json
import subprocess
import sys
from pathlib import Path

import pytest

from service.api import create_app
from service.search.queries import PatchFilter, SearchOptions, SearchQuery


@pytest.fixture(scope="module")
def schema():
    return create_app().openapi()


def test_the_committed_file_is_current(schema):
    committed = json.loads((Path(__file__).parents[2] / "docs" / "openapi.json").read_bytes())
    assert committed == schema, "Run: make docs"


def test_every_option_of_the_schemas_is_a_flat_parameter_with_its_bounds(schema):
    def flat(model):
        return ({*model.model_fields, *PatchFilter.model_fields} - {"filter", "labels"}) | {"label"}

    def parameters(path):
        return {each["name"]: each["schema"] for each in schema["paths"][path]["get"]["parameters"]}

    search = parameters("/v1/search")
    assert search.keys() == flat(SearchQuery)
    assert parameters("/v1/patches/{id}/similar").keys() == flat(SearchOptions) | {"id"}
    assert schema["components"]["schemas"]["PhotoQuery"]["properties"].keys() == flat(SearchOptions) | {"photo", "box"}
    assert (search["k"]["maximum"], search["k"]["default"], search["label"]["maxItems"]) == (1000, 10, 100)


def test_ids_have_64_bits(schema):
    hit, query = (schema["components"]["schemas"][name]["properties"] for name in ("Hit", "SearchQuery"))
    in_path = schema["paths"]["/v1/patches/{id}"]["get"]["parameters"][0]["schema"]
    formats = [each.get("format") for each in (hit["id"], query["right"]["items"], in_path, query["k"])]
    assert formats == ["int64", "int64", "int64", None]


def test_bodies_that_are_validated_later_keep_their_names(schema):
    queries = schema["components"]["schemas"]["BatchRequest"]["properties"]["queries"]["items"]
    evaluation = schema["paths"]["/v1/evaluations"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert [each["$ref"].rpartition("/")[2] for each in (queries, evaluation)] == ["SearchQuery", "EvaluationRequest"]


@pytest.mark.parametrize("route", ["patches/*/image", "patches/*/photo", "patches/*/original", "finds/*/download"])
def test_files_are_declared_first_as_bytes(route):
    """Client generators parse every answer by the first type that they know."""
    paths = json.loads((Path(__file__).parents[2] / "docs" / "openapi.json").read_bytes())["paths"]
    content = paths[f"/v1/{route.replace('*', '{id}')}"]["get"]["responses"]["200"]["content"]
    assert next(iter(content.items())) == (
        "application/octet-stream",
        {"schema": {"type": "string", "format": "binary"}},
    )


LONG_LISTS = {"Clause": "things", "Noun": "describing"}
"""Schemathesis takes half a minute to overfill these, with bodies that are then refused for their size alone."""


@pytest.mark.parametrize("route", ["search", "search/batch", "finds", "evaluations"])
@pytest.mark.parametrize(("model", "field"), LONG_LISTS.items())
def test_the_long_lists_of_a_clause_may_be_full_and_no_more(schema, server, detected, route, model, field):
    api, most = server(detected), list_in(schema, model, field)["maxItems"]

    def answer(count):
        cat = {"word": "cat"}
        things = [cat] * count if field == "things" else [cat | {"describing": ["red"] * count}]
        query = {"caption": "a [dog]", "clauses": [{"kind": "with", "things": things}]}
        query |= {"patch_id": 0} if route == "evaluations" else {}
        return api.post(f"/v1/{route}", json=query if route == "search" else {"queries": [query]})

    assert answer(most).status_code < 500
    assert f"{field} must hold {most} or fewer" in answer(most + 1).json()["error"]["message"]


def list_in(schema, model, field):
    models = schema["components"]["schemas"]
    return (models.get(f"{model}-Input") or models[model])["properties"][field]


def test_schemathesis_finds_no_server_error_or_mismatch(server, detected, tmp_path):
    api = server(detected, write_key="w", max_jobs=2, originals=True)
    served = api.get("/openapi.json").json()
    for model, field in LONG_LISTS.items():
        del list_in(served, model, field)["maxItems"]
    (tmp_path / "openapi.json").write_text(json.dumps(served))
    api.get("/v1/search", params={"caption": "cat", "word": "cat"}).raise_for_status()
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    options = ["--checks", checks, "--seed", "1", "--max-examples", "8", "--phases", "examples,coverage,fuzzing"]
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        "openapi.json",
        "--url",
        str(api.base_url),
        *options,
    ]
    # Without an environment, which `requests` would search for proxies before each of 5,000 requests.
    run = subprocess.run(
        [*command, "-H", "Authorization: Bearer w"], capture_output=True, text=True, cwd=tmp_path, env={}
    )
    assert run.returncode == 0, "\n".join(line[:300] for line in (run.stdout + run.stderr).splitlines())
