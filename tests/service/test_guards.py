"""Keys, host names, other sites, and limits."""

import pytest
from fastapi.testclient import TestClient
from pydantic import ValidationError

from service.api import create_app
from service.evaluation import EvaluationRequest
from service.settings import Settings
from tests.serving import serving

CAT = {"caption": "a red cat", "word": "cat"}
PHOTO = "/v1/patches/0/photo"


@pytest.fixture(scope="module")
def api(trained_template):
    with serving(trained_template, allowed_hosts="Photos.example:8000, *.home.test") as client:
        yield client


def bearer(key):
    return {"Authorization": f"Bearer {key}"} if key else {}


def test_writes_are_off_without_a_key(server, trained, monkeypatch):
    monkeypatch.setenv("WORDPATCH_WRITE_KEY", "")
    api = server(trained)
    for response in (
        api.delete("/v1/photos/photos/day/1.png"),
        api.post("/v1/photos", files={"photo": b"x"}),
        api.put("/v1/captions/photos/day/1.png", json={"captions": []}),
        api.delete("/v1/exclusions/photos/day/1.png"),
    ):
        assert response.status_code == 403
        assert "WORDPATCH_WRITE_KEY" in response.json()["error"]["message"]
    assert api.get("/v1/info").json()["photos"] == 160


def test_read_and_write_keys(server, trained):
    api = server(trained, read_key="r", write_key="w")
    keys = (None, "wrong", "r", "w")
    for path in ("/v1/info", "/v1/patches/0/image", "/metrics"):
        assert [api.get(path, headers=bearer(key)).status_code for key in keys] == [401, 401, 200, 200]
    assert [api.delete("/v1/photos/photos/day/1.png", headers=bearer(key)).status_code for key in keys] == [
        401,
        401,
        403,
        204,
    ]
    assert api.get("/v1/info", headers={"X-API-Key": "r"}).status_code == 200
    assert [api.get(path).status_code for path in ("/", "/healthz", "/docs")] == [200] * 3


@pytest.mark.parametrize("chunked", [False, True])
def test_a_large_body_is_refused(server, trained_template, chunked):
    body = b'{"caption": "' + b"x" * 5000 + b'"}'
    response = server(trained_template, max_body_bytes=1000).post(
        "/v1/search", content=iter([body]) if chunked else body, headers={"Content-Type": "application/json"}
    )
    assert (response.status_code, response.json()["error"]["code"]) == (413, "too_large")


@pytest.mark.parametrize(
    "host", ["localhost:1", "LOCALHOST.", "app.localhost", "[::1]:1", "192.168.1.5:1", "photos.example", "a.home.test"]
)
def test_local_and_configured_hosts_are_answered(api, host):
    assert api.get(PHOTO, headers={"Host": host}).status_code == 200


@pytest.mark.parametrize(
    "host", ["other.test:1", "localhost.other.test", "127.0.0.1.other.test", "notlocalhost", "other.test@localhost", ""]
)
def test_other_hosts_are_refused_on_every_route(api, host):
    for path in (PHOTO, "/", "/readyz", "/metrics"):
        response = api.get(path, headers={"Host": host, "X-Forwarded-Host": "localhost"})
        assert (response.status_code, "WORDPATCH_ALLOWED_HOSTS" in response.text) == (403, True)


@pytest.mark.parametrize(
    ("interface", "settings", "status"),
    [
        ("127.0.0.1", {}, 403),
        ("127.0.0.1", {"read_key": "r"}, 200),
        ("127.0.0.1", {"allowed_hosts": "*"}, 200),
        ("172.18.0.2", {"allowed_hosts": "localhost,api"}, 403),  # As under Compose.
        ("172.18.0.2", {}, 200),
    ],
)
def test_when_the_host_is_checked(tmp_path, interface, settings, status):
    in_process = TestClient(create_app(Settings(collection=tmp_path, **settings)), f"http://{interface}")
    assert in_process.get("/healthz", headers={"Host": "other.test"}).status_code == status


def fetch_metadata(site, mode, destination):
    return {"Sec-Fetch-Site": site, "Sec-Fetch-Mode": mode, "Sec-Fetch-Dest": destination}


@pytest.mark.parametrize(
    "headers",
    [
        fetch_metadata("cross-site", "no-cors", "image"),
        fetch_metadata("cross-site", "cors", "empty"),
        fetch_metadata("cross-site", "navigate", "iframe"),
        fetch_metadata("same-site", "no-cors", "image"),
        {"Origin": "http://other.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_other_sites_can_neither_call_nor_embed(api, headers):
    assert api.get(PHOTO, headers=headers).status_code == 403
    assert api.post("/v1/search", json=CAT, headers=headers).status_code == 403


def test_the_page_itself_and_links_to_it_work(api):
    link = fetch_metadata("cross-site", "navigate", "document")
    assert api.get("/", headers=link).status_code == 200
    assert api.post("/v1/search", json=CAT, headers=link).status_code == 403
    for own in (fetch_metadata("same-origin", "cors", "empty"), {"Origin": str(api.base_url).rstrip("/")}):
        assert api.post("/v1/search", json=CAT, headers=own).status_code == 200
    headers = api.get(PHOTO).headers
    assert (headers["Cross-Origin-Resource-Policy"], headers["X-Frame-Options"]) == ("same-origin", "DENY")


@pytest.mark.parametrize(
    "body",
    [
        {str(number): 0 for number in range(1000)},
        {"queries": [dict.fromkeys("abcdefghijklmnopqrstuvwxyz", 0)] * 1000},
        {"queries": [{"caption": 0, "word": 0, "box": 0}] * 1000},
        {"ks": ["x"] * 1000},
    ],
)
def test_the_work_of_refusing_a_body_does_not_grow_with_its_faults(api, body):
    with pytest.raises(ValidationError) as refused:
        EvaluationRequest.model_validate(body)
    response = api.post("/v1/evaluations", json=body)
    assert refused.value.error_count() <= 20
    assert (response.status_code, len(response.content) < 1000) == (422, True)


def test_other_costly_requests_are_refused(api):
    json_type = {"Content-Type": "application/json"}
    assert api.post("/v1/search", content=b"[" * 100_000, headers=json_type).status_code == 422
    assert api.post("/v1/search", content=b'{"k": ' + b"9" * 100_000 + b"}", headers=json_type).status_code == 422
    assert api.post("/v1/search", json={"caption": [[]] * 200_000}).status_code == 413
    assert api.post("/v1/search/photo", data={"box": "x" * 100_000}).status_code == 413
    assert "different parameters" in api.get("/v1/search", params=dict.fromkeys(map(str, range(100)), 0)).text
