import wordpatch
from tests.tiny import draw_photo


def test_an_upload_gets_the_boxes_of_its_stored_twin_and_is_not_kept(server, detected, tmp_path):
    api, file = server(detected), draw_photo(tmp_path / "mine.png", seed=3)
    asked = {"caption": "a cat near a dog", "context": 0.5}
    stored = api.post("/v1/ground", json=asked | {"image": "3.png"}).json()
    uploaded = api.post("/v1/ground/photo", data=asked, files={"photo": file.read_bytes()}).json()
    assert [(t["word"], t["box"], None) for t in stored["things"]] == [
        (t["word"], t["box"], t["patch_id"]) for t in uploaded["things"]
    ]
    assert (len(uploaded["things"]), uploaded["image"], api.get("/v1/info").json()["photos"]) == (2, None, 40)
    assert wordpatch.ground(detected, file, **asked).model_dump(mode="json") == uploaded
    assert api.post("/v1/ground/photo", data=asked, files={"photo": b"text"}).status_code == 422
