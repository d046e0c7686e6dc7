"""What a student cannot do to a class, tried on servers that these tests start on loopback."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

FETCH = """async ([path, method, body, marked]) => {
    const token = document.cookie.match(/_xsrf=([^;]*)/)?.[1];
    const headers = marked ? { "X-XSRFToken": token } : {};
    const response = await fetch(path, { method, body, headers });
    return [response.status, await response.text()];
}"""
INSTRUCTORS = [
    ("instructor", "GET"),
    ("instructor/view/votes?lesson=1_sums", "GET"),
    ("instructor/answers.csv", "GET"),
    ("instructor/trials.csv", "GET"),
    ("instructor/stage", "POST"),
    ("instructor/files", "POST"),
    ("instructor/files", "DELETE"),
]


def fetch(page, path, method="GET", body=None, marked=True):
    return tuple(page.evaluate(FETCH, [f"/{path}", method, body, marked]))


@pytest.mark.parametrize("token", [["--token", "sesame"], []], ids=["token", "loopback"])
def test_a_student_reaches_neither_the_instructors_page_nor_the_folder(
    serve, visit, course, token, tmp_path
):
    folder = course / tmp_path.name  # inside the one that is served
    server = serve("--class", folder, *token)
    (key,) = parse_qs(urlsplit(server.links[-1]).query)["key"]
    owner, other = visit(server.link), visit(server.link)
    owner.type_in(owner.get_by_label("Your name"), "PRIVATE", then=None)
    expect(owner.locator(".site-class")).to_contain_text("All sent")
    (stored,) = folder.glob("answers/*.json")
    assert "PRIVATE" in stored.read_text() and key not in other.content()

    for path, method in INSTRUCTORS:
        for guess in ("", "sesame", key[:-1], "é"):
            status, text = fetch(other, f"{path}{'&' if '?' in path else '?'}key={guess}", method)
            assert status == 403 and "This page is the instructor" in text
    roots = ["", "files/", "voila/files/", "voila/render/", "api/contents/", "rbitlab/static/"]
    for root in [*roots, "class/", "instructor/"]:
        for name in ("class.json", f"answers/{stored.name}"):
            for path in (f"{root}{folder.name}/{name}", root + name):
                status, text = fetch(other, path)
                assert status in (403, 404) and key not in text and "PRIVATE" not in text
    assert json.loads(fetch(other, "class/state")[1]).keys() == {"id", "stages"}
    assert fetch(other, "class/answers")[0] == 405
    assert "PRIVATE" not in fetch(visit(server.links[-1]), "instructor/view/files")[1]


def test_submissions_need_the_link_and_have_limits_of_size_and_rate(serve, visit, tmp_path):
    server = serve("--class", tmp_path, "--token", "sesame")
    stranger, student, neighbour = visit(server.url), visit(server.link), visit(server.link)
    seat = json.dumps({"id": "a" * 16, "group": ""})
    assert fetch(stranger, "class/seat", "POST", seat)[0] == 403
    assert fetch(student, "class/seat", "POST", seat, marked=False)[0] == 403
    assert fetch(student, "class/answers", "POST", "x" * (10**6 + 1)) == (
        413,
        '{"problem": "It is larger than 1 MB."}',
    )
    for kind in ("answers", "trials", "seat"):
        for body in ("", "[1]", '{"table": 1, "id": {}, "group": []}'):
            assert fetch(student, f"class/{kind}", "POST", body)[0] == 400
    assert sorted(path.name for path in tmp_path.iterdir()) == ["class.json"]

    # The count starts afresh each minute, which may fall within this loop.
    statuses = (fetch(student, "class/seat", "POST", seat)[0] for _ in range(400))
    assert 429 in statuses
    assert fetch(neighbour, "class/seat", "POST", seat) == (200, '{"group": "A"}')


def test_only_the_notebooks_words_reach_the_projector(serve, visit, tmp_path):
    server = serve("--class", tmp_path)
    student = visit(server.link, "Sums")
    student.get_by_role("button", name="Yes").click()
    student.type_in(student.locator(".rb-Question input"), "13")
    expect(student.locator(".rb-Question .rb-feedback")).to_have_text("You added.")
    student.evaluate(
        """() => {
            const name = "rbitlab-answers:1_sums.ipynb";
            const lesson = JSON.parse(localStorage[name]);
            const rude = { prompt: "RUDE", draft: "RUDE", missed: ["RUDE"], votes: { 1: "RUDE" } };
            for (const answer of Object.values(lesson.answers)) {
                Object.assign(answer, rude, { at: Date.now() + 1 });
            }
            localStorage[name] = JSON.stringify(lesson);
        }"""
    )
    student.until(lambda: any("RUDE" in each.read_text() for each in tmp_path.glob("*/*.json")))
    instructor = visit(server.links[-1])
    instructor.get_by_role("link", name="Votes").click()
    instructor.get_by_role("button", name="Reveal the votes").click()
    expect(instructor.locator(".class-votes b")).to_have_text(["0", "0"])
    instructor.get_by_role("link", name="Progress").click()
    expect(instructor.locator(".class-exercise")).to_have_count(3)
    assert "RUDE" not in instructor.content()


def test_a_folder_that_cannot_be_written_is_reported_and_loses_nothing(serve, visit, tmp_path):
    server = serve("--class", tmp_path)
    (tmp_path / "answers").write_text("in the way")
    student, instructor = visit(server.link), visit(server.links[-1])
    student.type_in(student.get_by_label("Your name"), "Student 1", then=None)
    expect(instructor.get_by_role("alert")).to_contain_text("cannot write to the class's folder")
    (tmp_path / "answers").unlink()
    expect(instructor.locator("#count")).to_have_text("1 student")
    expect(instructor.locator("#alarm")).to_be_hidden()


def test_without_a_class_nothing_is_taken(serve, visit):
    page = visit(serve().link)
    for path, method in [*INSTRUCTORS, ("class/state", "GET"), ("class/answers", "POST")]:
        assert fetch(page, path, method)[0] == 404
