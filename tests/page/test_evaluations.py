"""Starting evaluations and reading their reports."""

import json
import time

import pytest

from tests.datasets.world import instances_of
from tests.page.actions import button, downloaded, expect, expect_patches, search


def test_an_evaluation_shows_the_servers_figures_and_misses(api, visit):
    page = visit(api, "view=evaluations")
    button(page, "Start an evaluation").click()
    expect(page.get_by_role("heading", name="Held-out pairs")).to_contain_text("done")
    expect(page.get_by_role("table")).to_be_visible()
    job = api.get("/v1/evaluations").json()["evaluations"][0]
    result = job["result"]
    figures = [result[kind][k] for k in ("1", "5", "10") for kind in ("instance_recall", "category_recall")]
    shown = [float(text.removesuffix("%")) / 100 for text in page.get_by_role("cell").all_inner_texts()]
    assert shown == pytest.approx(figures, abs=0.00051)
    ranks = downloaded(page, button(page, "Download every rank")).path()
    assert json.loads(ranks.read_text()) == api.get(f"/v1/evaluations/{job['id']}/ranks").json()
    expect(page.locator(".misses li")).to_have_count(len(result["worst_misses"]))
    worst = result["worst_misses"][0]
    page.locator(".misses a").first.click()
    expect_patches(page, search(api, worst["caption"], span=worst["span"]))


def test_a_running_evaluation_shows_progress_and_can_be_cancelled(server, visit, trained, monkeypatch):
    def endless(engine, request, report):
        while True:
            report("Ranking", 3, 12)
            time.sleep(0.05)

    monkeypatch.setattr("service.evaluation.jobs.evaluate", endless)
    page = visit(server(trained), "view=evaluations")
    button(page, "Start an evaluation").click()
    expect(page.get_by_role("progressbar")).to_have_js_property("position", 0.25)
    button(page, "Cancel").click()
    expect(page.get_by_role("heading", name="cancelled")).to_be_visible()


def test_a_files_fault_is_named_by_its_line_and_its_run_by_the_file(api, visit):
    page = visit(api, "view=evaluations")
    page.get_by_role("combobox", name="Queries").first.select_option("file")
    example = page.locator("form pre").inner_text()
    good, lost = (json.dumps({"caption": "a red cat", "word": "cat", "patch_id": id}) for id in (1, 999_999))

    def evaluate(name, text, encoding="utf-8"):
        file = {"name": name, "mimeType": "text/plain", "buffer": text.encode(encoding)}
        page.get_by_label("Queries as JSON lines").set_input_files(file)
        button(page, "Start an evaluation").click()

    for name, text, message in [
        ("a.jsonl", f"{good}\n\nnonsense", "line 3: this is not JSON"),
        ("b.jsonl", f'{good}\n\n{{"caption": "a red cat"}}\n{good}', "line 3: Give either patch_id, or image and box"),
        ("c.json", f'[{good},\n{{"caption": "a red cat", "word": 7, "patch_id": 1}}]', "line 2: word must be text."),
        ("d.json", "[\n" + f"{good},\n" * 7 + f"{good},,\n{good}\n]", "line 9: this is not JSON"),
    ]:
        evaluate(name, text)
        expect(page.get_by_role("alert")).to_contain_text(f"{name}, {message}")

    unknown = [{"word": "dog", "patch_id": 1}, {"patch_id": 999_999}, {"image": "no.png", "box": [0, 0, 5, 5]}]
    evaluate("e.jsonl", "\n\n".join([good, *(json.dumps({"caption": "a red cat"} | query) for query in unknown)]))
    expect(page.locator(".detail ul.stack li")).to_contain_text([f"Line {line}: a red cat" for line in (3, 5, 7)])

    evaluate("cats.jsonl", f"{good}\r\n\r\n{lost}\r\n{good}", "utf-16")
    expect(page.get_by_text("counted as misses: 1")).to_be_visible()
    expect(page.get_by_role("heading", name="Not answered")).to_be_visible()
    page.get_by_label("Look among").select_option("collection")
    evaluate("example.jsonl", example, "utf-8-sig")
    runs = page.get_by_role("list", name="Runs").get_by_role("link")
    expect(runs.filter(has_text="example.jsonl")).to_contain_text("2 queries · whole collection")
    expect(runs.filter(has_text="cats.jsonl")).to_contain_text("3 queries · own patches")


def test_boxes_give_each_classes_figures_curve_and_misses(calibrated, visit, trained_template):
    labels = instances_of(trained_template, ("cat", "dog"))
    labels["categories"][1]["name"] = "<b>dog</b>"
    del labels["annotations"][::3]
    page = visit(calibrated, "view=evaluations")
    expect(page.get_by_label("At most")).to_be_visible()
    page.get_by_role("combobox", name="Queries").first.select_option("boxes")
    files = {"Boxes as COCO": json.dumps(labels), "Table of classes": "class,query\ncat,[cat]\n<b>dog</b>,[dog]"}
    for label, text in files.items():
        page.get_by_label(label).set_input_files({"name": "a.txt", "mimeType": "text/plain", "buffer": text.encode()})
    page.get_by_label("Least probability").fill("1")
    button(page, "Start an evaluation").click()
    report = json.loads(downloaded(page, button(page, "Download the report")).path().read_text())
    dog = report["classes"][1]
    shown = page.get_by_role("row", name="<b>dog</b>").get_by_role("cell").all_inner_texts()
    assert [float(text.rstrip("%")) for text in shown[:3]] == pytest.approx(
        [dog["boxes"], 100 * dog["ap"], 100 * dog["ap50"]], abs=0.051
    )
    expect(page.locator(".curves g:not(.faded) polyline")).to_have_count(2)
    button(page, "<b>dog</b>").first.click()
    expect(page.locator(".curves g:not(.faded) .step")).to_have_count(len(dog["curve"]))
    wrong = [each for each in report["wrong"] if each["name"] == dog["name"]]
    tiles = page.get_by_role("group", name="hits that are wrong").get_by_role("button")
    expect(tiles).to_contain_text([each["explanation"] for each in wrong])
    tiles.first.click()
    expect(page.get_by_role("dialog")).to_contain_text(wrong[0]["image"])
