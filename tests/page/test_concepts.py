"""Keeping a search or a patch as a concept, and looking after concepts."""

from tests.page.actions import (
    button,
    caption_field,
    downloaded,
    expect,
    expect_patches,
    follow,
    press,
    search,
    tiles,
    type_in,
)


def answer_dialog(page, name):
    type_in(page.get_by_role("dialog").get_by_label("Name", exact=True), name)
    press(page, "Enter")


def counts(client):
    sets = client.get("/v1/concepts").json()["sets"]
    return {each["name"]: (each["right"], each["wrong"]) for listed in sets for each in listed["concepts"]}


def expect_counts(page, client, expected):
    expect(page.locator(".kept")).to_have_text("Stored")
    assert counts(client) == expected


def test_a_marked_search_becomes_a_concept_that_is_taught_corrected_and_used_as_a_word(untaught, visit):
    hits = search(untaught, "a [cat]")
    page = visit(untaught, f"caption=a+cat&word=cat&right={hits[0]['id']}&wrong={hits[1]['id']}", key="write")
    expect(tiles(page).first).to_be_visible()
    button(page, "Keep").click()
    answer_dialog(page, "Tom")
    expect(page.locator(".estimate")).to_contain_text("1 marked right, 1 wrong")
    expect_counts(page, untaught, {"Tom": (1, 1)})
    assert untaught.get("/v1/concepts/Tom").json()["caption"] == "a [cat]"

    expect(page.locator(".review .tile").first).to_be_focused()
    press(page, "n", "a", "u", "y")
    expect(page.locator(".estimate")).to_contain_text("2 marked right, 2 wrong")
    (estimate,) = untaught.post("/v1/review", json={"set": "Tom"}).json()["concepts"]
    expect(page.locator(".estimate")).to_contain_text(f"{estimate['likely']} more likely")
    expect(page.locator(".estimate")).not_to_contain_text("still missed")  # Four marks say too little.
    page.get_by_role("link", name="Examples").click()
    expect(page.locator(".review .tile .figure")).to_have_text(["right", "right", "wrong", "wrong"])
    press(page, "y", "ArrowRight", "y")  # One is taken back, and one is corrected.
    expect_counts(page, untaught, {"Tom": (2, 1)})

    page.get_by_role("link", name="wordpatch").click()
    expect(page.get_by_text("Searches that you marked")).to_have_count(0)
    type_in(caption_field(page), "[Tom]")
    expect(page.get_by_text("Uses the concept")).to_contain_text("Tom")
    button(page, "Read as plain words").click()
    expect_patches(page, search(untaught, "Tom", "Tom", ignore_concepts=True))


def test_a_concept_starts_from_one_patch_and_is_renamed_exported_deleted_and_imported(untaught, visit):
    patch = search(untaught, "a [dog]")[0]
    page = visit(untaught, f"patch={patch['id']}", key="write")
    button(page, "Teach a concept").click()
    answer_dialog(page, "my dog")
    button(page, "Edit my dog").click()
    answer_dialog(page, "Rex/2")
    expect(page.locator(".review h1")).to_have_text("Rex/2")
    expect_counts(page, untaught, {"Rex/2": (1, 0)})
    assert untaught.get("/v1/concepts/Rex/2").json()["photos"][0]["boxes"][0]["box"] == patch["box"]

    button(page, "Add a class").click()  # The set still has the name of its first class.
    page.keyboard.type("Tom\n")
    expect(button(page, "Edit Tom")).to_be_visible()
    follow(page, "view=concepts")
    file = downloaded(page, button(page, "Export")).path()
    button(page, "Delete").click()
    button(page.get_by_role("dialog"), "Delete").click()
    expect(page.locator(".set-card:visible")).to_have_count(0)
    button(page, "Import").click()
    page.get_by_label("File", exact=True).set_input_files({"name": "a.json", "mimeType": "text/plain", "buffer": b"[1"})
    button(page.get_by_role("dialog"), "Import").click()
    expect(page.get_by_role("alert")).to_contain_text("a.json")
    page.get_by_label("File", exact=True).set_input_files(file)
    button(page.get_by_role("dialog"), "Import").click()
    expect(page.locator(".estimate:visible").first).to_contain_text("1 marked right")
    assert counts(untaught) == {"Rex/2": (1, 0), "Tom": (0, 0)}
