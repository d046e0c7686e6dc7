"""A student's work through a dead server, a broken network and a shared computer."""

import json

from playwright.sync_api import expect

WATCH_FOR_ALARM = """() => {
    window.alarms = 0;
    const banner = document.querySelector(".site-lost");
    new MutationObserver(() => (alarms += !banner.hidden)).observe(banner, { attributes: true });
}"""
NO_STORAGE = """Object.defineProperty(window, "localStorage", {
    get() { throw new DOMException("Blocked", "SecurityError"); },
})"""


def answer(page, text):
    page.type_in(page.locator(".rb-Question input"), text)
    return page.locator(".rb-Question .rb-feedback")


def move_the_control(page, value):
    page.type_in(page.get_by_label("End, typed"), value)
    expect(page.locator(".rb-sentence")).to_have_text(f"It ends at {value}.")


def test_a_dead_server_loses_nothing_and_the_page_comes_back(serve, visit, download, course):
    before = sorted(course.rglob("*"))
    server = serve("--token", "sesame")
    page = visit(server.link, "Halves", phone=True)
    expect(answer(page, "5")).to_have_text("That is right.")
    page.locator("[rel=prev]").click()
    move_the_control(page.wait_live(), 7)
    page.until(lambda: "line.end=7" in page.url)
    page.type_in(page.get_by_label("Your name"), "Stüdent */1", then=None)

    server.kill()
    feedback = answer(page, "13")
    page.type_in(page.locator("textarea"), "A ``` fence --> stays.", then=None)
    expect(feedback).to_contain_text("Your answer is kept")
    expect(page.locator(".site-lost")).to_contain_text("will come back by itself")
    expect(page.get_by_role("button", name="Reload")).to_be_hidden()
    name, text = download(page, "Download my answers")
    assert name == "Stüdent-1-answers.md" and text.startswith("# Answers of Stüdent \\*/1\n")
    assert "Six times seven?\n\n```\n13\n```\n\nTyped, but not checked." in text
    assert "````\nA ``` fence --> stays.\n````" in text
    assert "## Halves\n\n### Question\n\nHalf of ten?\n\n```\n5\n```\n\nAttempt 1: That is" in text
    data = text.splitlines()[-1]
    assert data.count("-->") == 1 and "secret" not in json.loads(data[4:-3])

    place = page.evaluate("scrollY")
    server.start("--port", str(server.port))
    expect(feedback).to_have_text("You added.")
    expect(page.locator(".site-lost")).to_be_hidden()
    expect(page.locator(".rb-sentence")).to_have_text("It ends at 7.")
    expect(page.locator("textarea")).to_have_value("A ``` fence --> stays.")
    assert place > 0 and page.until(lambda: abs(page.evaluate("scrollY") - place) < 60)
    move_the_control(page, 3)
    assert sorted(course.rglob("*")) == before


def test_a_short_cut_raises_no_alarm_and_a_silent_one_loses_no_check(serve, visit):
    network = serve().network()
    page = visit(network.link, "Sums")
    page.evaluate(WATCH_FOR_ALARM)
    network.cut()
    page.wait_for_timeout(5000)
    network.mend()
    move_the_control(page, 4)
    page.wait_for_timeout(7000)  # past the moment at which a longer cut is announced
    assert page.evaluate("alarms") == 0

    network.go_silent()
    feedback = answer(page, "42")
    expect(feedback).to_contain_text("Your answer is kept")
    network.cut()
    network.mend()
    expect(feedback).to_have_text("That is right.")
    expect(page.locator(".rb-sentence")).to_have_text("It ends at 4.")


def test_no_reload_interrupts_trials_or_drops_what_the_browser_cannot_keep(serve, visit, download):
    server = serve()
    forgetful = visit(server.link, "Sums", before=lambda page: page.add_init_script(NO_STORAGE))
    expect(answer(forgetful, "42")).to_have_text("That is right.")
    uploader = visit(server.link, "Upload")
    uploader.locator("input[type=file]").set_input_files(__file__)
    expect(uploader.get_by_role("button", name="Remove")).to_be_visible()
    # With its clock slowed, a trial lasts for as long as the test needs.
    player = visit(server.link, "Experiment")
    player.evaluate("() => { const start = Date.now(); Date.now = () => start; }")
    player.evaluate(
        """() => {
            const wait = setTimeout;
            window.setTimeout = (action, ms, ...rest) =>
                action.name === "runTrial" ? 0 : wait(action, ms, ...rest);
        }"""
    )
    player.get_by_role("button", name="Start").click()

    server.kill()
    server.start("--port", str(server.port))
    expect(uploader.locator(".site-lost")).to_contain_text("choose your files again")
    expect(forgetful.locator(".site-lost")).to_contain_text("download them before you reload")
    assert "Attempt 1: That is right." in download(forgetful, "Download my answers")[1]
    expect(player.locator(".site-lost")).to_contain_text("about to reload")
    expect(player.locator(".rb-stage")).to_be_visible()
    with player.expect_navigation():
        player.keyboard.press("Escape")
    expect(player.wait_live().get_by_role("button", name="Continue")).to_be_enabled()


def test_two_tabs_of_one_lesson_keep_each_others_answers(serve, visit):
    older = visit(serve().link, "Sums")
    newer = older.context.new_page()
    newer.goto(older.url)
    newer.locator("textarea").press_sequentially("Time passes.")
    newer.get_by_role("button", name="Compare with").click()
    expect(newer.locator(".rb-model-answer")).to_be_visible()
    expect(answer(older, "42")).to_have_text("That is right.")
    older.go_back()
    expect(older.locator(".site-progress")).to_have_text("2 of 3 exercises done")


def test_the_gallery_shows_progress_and_erases_it_in_every_tab(serve, visit, download):
    server = serve()
    page = visit(server.link)
    expect(page.locator("#work")).to_be_hidden()
    page.locator(".site-cards a", has_text="Sums").click()
    page.wait_live().get_by_role("button", name="Yes").click()
    expect(answer(page, "42")).to_have_text("That is right.")
    page.go_back()
    expect(page.locator(".site-progress")).to_have_text(["1 of 3 exercises done"])
    page.type_in(page.get_by_label("Your name"), "Student 1", then=None)

    other = page.context.new_page()
    other.goto(f"{server.url}voila/render/2_halves.ipynb")
    expect(other.get_by_label("Your name")).to_have_value("Student 1")
    other.get_by_label("Your answer").press_sequentially("5\n")
    other.get_by_text("Going deeper").click()
    expect(other.get_by_text("Half of 8?")).to_be_visible()
    name, text = download(page, "Download my answers")
    expect(page.locator(".site-progress").last).to_have_text("1 of 1 exercise done")
    assert name == "Student-1-answers.md" and text.index("## Sums") < text.index("## Halves")

    page.once("dialog", lambda dialog: dialog.dismiss())
    page.get_by_role("button", name="Erase my work").click()
    expect(page.locator(".site-progress")).to_have_count(2)
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Erase my work").click()
    expect(page.locator("#work")).to_be_hidden()
    expect(page.locator(".site-progress")).to_have_count(0)
    expect(other.get_by_label("Your answer").first).to_have_value("")
    assert "Student 1" not in page.evaluate("JSON.stringify(localStorage)")
