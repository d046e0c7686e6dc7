"""A class from its first vote to its pooled analysis, while the network and the server fail."""

import io

import pandas as pd
import segno
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

# Presses each key that is taught. In a test it recalls `recalls` keys, and then no more.
PARTICIPANT = """(recalls) => {
    const stage = document.querySelector(".rb-stage");
    const read = (name) => stage.querySelector(name).textContent;
    const keys = (window.keys ??= {});
    window.participant?.disconnect();
    window.participant = new MutationObserver(() => {
        const [phase, command] = [stage.dataset.phase, read(".rb-command")];
        if (phase === "study") keys[command] = read(".rb-message").at(-1);
        else if (phase !== "test") return;
        const knows = phase === "study" || recalls-- > 0;
        const key = knows ? keys[command] : "QW"[+(keys[command] === "Q")];
        stage.dispatchEvent(new KeyboardEvent("keydown", { key }));
    });
    participant.observe(stage, { attributeFilter: ["data-phase"] });
}"""
PERFECT_RUN = """\
participant,condition,item,block,time_s,correct,rt_s,exposure,part,key_taught,key_pressed
{id},Quick,Crop,0,0.0000,,,true,1,K,K
{id},Quick,Crop,1,4.0000,1,0.8000,true,1,K,K
"""
NAMES = ["Student 1", "=Student 2", "<b>Student 3</b>"]
WORDS = ["Time passes.", '=HYPERLINK("x")', "<img src=x onerror=alert(1)>\nTwo lines."]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def show(instructor, view):
    instructor.get_by_role("link", name=view, exact=True).first.click()
    return instructor.locator("section:visible")


def play(page, button, recalls):
    page.evaluate(PARTICIPANT, recalls)
    press(page, button)
    expect(page.locator(".rb-stage")).to_be_visible()


def accessibility_faults(page):
    return [fault["id"] for fault in Axe().run(page.page).response["violations"]]


def test_every_answer_and_trial_arrives_once(serve, visit, download, tmp_path):
    server = serve("--class", tmp_path / "class", "--token", "sesame")
    network = server.network()
    instructor = visit(server.links[-1])
    assert "key" not in instructor.url and "sesame" not in instructor.url
    expect(instructor.locator(".class-link")).to_have_text(server.link)
    students = [visit(link, "Sums") for link in (server.link, server.link, network.link)]
    first, second, third = students
    for student, name in zip(students, NAMES, strict=True):
        expect(student.get_by_text("Your answers go to your instructor")).to_be_visible()
        student.type_in(student.get_by_label("Your name"), name, then="Tab")

    # A vote, hidden until it is revealed, and a second round.
    votes = show(instructor, "Votes")
    for student, option in zip(students, ["Yes", "No", "No"], strict=True):
        press(student, option)
    expect(votes).to_contain_text("3 votes, hidden")
    expect(votes.locator(".class-votes b")).to_have_count(0)
    expect(votes.locator(".class-question svg")).to_be_visible()
    press(instructor, "Reveal the votes")
    expect(votes.locator(".class-votes b")).to_have_text(["1", "2"])
    instructor.keyboard.press("Enter")  # the focus has passed to the next step's button
    for student in students:
        expect(student.get_by_text("Second round: vote again.")).to_be_visible()

    # The third student's network is cut, and all three work on.
    network.cut()
    for student, option, number, words in zip(
        students, ["Yes", "No", "Yes"], ["6", "13", "13"], WORDS, strict=True
    ):
        press(student, option)
        student.type_in(student.locator(".rb-Question input"), number)
        student.type_in(student.locator("textarea"), words, then=None)
    expect(first.locator(".rb-Question .rb-feedback")).to_have_text("No 7.")
    first.type_in(first.locator(".rb-Question input"), "42")
    expect(votes).to_contain_text("Second round: 2 votes")
    network.mend()
    expect(third.locator(".rb-Question .rb-feedback")).to_have_text("You added.")
    expect(votes).to_contain_text("Second round: 3 votes")
    press(instructor, "Reveal the votes")
    expect(votes.locator(".class-votes b")).to_have_text(["1", "2", "2", "1"])
    progress = show(instructor, "Progress")
    product = progress.locator(".class-exercise", has_text="Six times seven?")
    expect(product).to_contain_text("1 solved, 2 still trying")
    expect(product).to_contain_text("Commonest mistake (2 students): You added.")

    # Two are in the middle of the experiment, and one in the lesson, when the server is killed.
    for student in (first, third):
        student.goto(student.url.replace("1_sums", "experiment"))
        student.wait_live().evaluate("window.sameVisit = true")
    play(first, "Start", recalls=2)
    play(third, "Start", recalls=1)
    printed = server.printed
    server.kill()
    second.type_in(second.locator(".rb-Question input"), "42")
    for student in (first, third):
        expect(student.get_by_text("Part 2 of 2")).to_be_visible()
    play(third, "Continue", recalls=0)
    expect(third.get_by_text("Done. Thank you!")).to_be_visible()
    press(third, "Send to the class")
    expect(third.get_by_text("Waiting to send")).to_be_visible()

    server.start()
    assert server.printed == printed
    expect(second.locator(".rb-Question .rb-feedback")).to_have_text("That is right.")
    expect(second.locator("textarea")).to_have_value(WORDS[1])
    expect(product).to_contain_text("2 solved, 1 still trying")
    results = show(instructor, "Experiment")
    expect(results).to_contain_text("Recall of 1 participant,")
    second.goto(second.url.replace("1_sums", "experiment"))
    play(second.wait_live(), "Start", recalls=1)
    first.wait_for_function("!window.sameVisit")
    play(first.wait_live(), "Continue", recalls=1)
    expect(second.get_by_text("Part 2 of 2")).to_be_visible()
    play(second, "Continue", recalls=2)
    press(first, "Send to the class")
    expect(second.get_by_text("Done. Thank you!")).to_be_visible()
    expect(results).to_contain_text("Recall of 2 participants")
    assert len(list((tmp_path / "class" / "trials").iterdir())) == 2  # sending is a choice
    press(second, "Send to the class")
    expect(results).to_contain_text("Group A has 2 students, and group B has 1.")

    # A browser that never heard the confirmations sends everything again. So do the files.
    files = []
    for student in students:
        expect(student.get_by_text("The class has your trials.")).to_be_visible()
        files.append(download(student, "Download my trials"))
        student.evaluate("localStorage.removeItem('rbitlab-receipts')")
        student.get_by_role("link", name="rbitlab", exact=True).click()
    own_trials = pd.concat([pd.read_csv(io.StringIO(text)) for _, text in files])
    for student in students:
        expect(student.locator(".site-class")).to_contain_text("All sent")
        files.append(download(student, "Download my answers"))
    expect(results).to_contain_text("Recall of 3 participants")
    for technique, rate in own_trials.groupby("condition")["correct"].mean().items():
        expect(results).to_contain_text(f"{technique} {rate:.0%}")
    show(instructor, "Files")
    instructor.locator("#upload").set_input_files(
        [{"name": name, "mimeType": "", "buffer": text.encode()} for name, text in files]
    )
    expect(instructor.get_by_text("0 added, 6 already here, 0 refused.")).to_be_visible()

    def in_order(trials):
        return trials.sort_values(["participant", "time_s"]).reset_index(drop=True)

    trials = pd.read_csv(io.StringIO(download(instructor, "All trials", "link")[1]))
    assert len(trials) == 24
    pd.testing.assert_frame_equal(in_order(trials), in_order(own_trials))
    table = download(instructor, "Every student's answers", "link")[1]
    answers = pd.read_csv(io.StringIO(table), dtype=str, keep_default_na=False)
    columns = ["name", "answer", "attempts", "first_vote", "second_vote"]
    assert sorted(answers[columns].itertuples(index=False, name=None)) == sorted(
        [
            (NAMES[0], "Yes", "2", "Yes", "Yes"),
            (NAMES[0], "42", "2", "", ""),
            (NAMES[0], WORDS[0], "0", "", ""),
            (f"'{NAMES[1]}", "No", "2", "No", "No"),
            (f"'{NAMES[1]}", "42", "2", "", ""),
            (f"'{NAMES[1]}", f"'{WORDS[1]}", "0", "", ""),
            (NAMES[2], "Yes", "2", "No", "Yes"),
            (NAMES[2], "13", "1", "", ""),
            (NAMES[2], WORDS[2], "0", "", ""),
        ]
    )
    for private in ("Student 1", "Student 2", "Student 3", "Time passes", "HYPERLINK", "onerror"):
        assert private not in instructor.content()


def test_the_pages_of_a_class_are_accessible_and_fit_a_phone(serve, visit, tmp_path):
    server = serve("--class", tmp_path)
    student = visit(server.link, "Sums", phone=True)
    press(student, "No")
    student.type_in(student.locator(".rb-Question input"), "13")
    expect(student.locator(".rb-Question .rb-feedback")).to_have_text("You added.")
    student.type_in(student.get_by_label("Your name"), NAMES[0], then="Tab")
    student.go_back()
    strip = student.locator(".site-class")
    expect(strip).to_contain_text("All sent")
    assert strip.bounding_box()["height"] < 35  # one line, now that the student has a name
    strip.locator("summary").tap()
    expect(strip.get_by_label("Your name")).to_be_visible()
    instructor = visit(server.links[-1], phone=True)
    assert accessibility_faults(student) == []
    for view, text in {
        "Join": "Only this computer can open that link",
        "Votes": "1 vote,",
        "Progress": "You added.",
        "Experiment": "0 results",
        "Files": "2 answers from 1 student",
    }.items():
        expect(show(instructor, view)).to_contain_text(text)
        assert accessibility_faults(instructor) == []
        assert instructor.evaluate("document.documentElement.scrollWidth <= innerWidth")
    instructor.go_back()
    expect(instructor.locator("section:visible")).to_contain_text("0 results")


def test_the_projector_follows_the_class_until_the_instructor_takes_over(serve, visit, tmp_path):
    server = serve("--class", tmp_path)
    instructor = visit(server.links[-1])
    menu, progress = instructor.get_by_label("Lesson"), show(instructor, "Progress")
    expect(progress).to_contain_text("Six times seven?")
    student = visit(server.link, "Halves")
    student.type_in(student.locator(".rb-Question input"), "5")
    expect(progress).to_contain_text("Half of ten?")
    expect(menu).to_have_value("2_halves")

    student.locator("[rel=prev]").click()
    press(student.wait_live(), "Yes")
    expect(menu).to_have_value("1_sums")  # or the other lesson's votes would be revealed
    votes = show(instructor, "Votes")
    press(instructor, "Reveal the votes")
    expect(votes.locator(".class-votes b")).to_have_text(["1", "0"])
    student.locator("[rel=next]").click()
    student.type_in(student.wait_live().locator(".rb-Question input"), "4")
    student.until(lambda: '"4"' in next(tmp_path.glob("answers/*.json")).read_text())
    expect(show(instructor, "Files")).to_contain_text("2 answers")  # shown only after a refresh
    show(instructor, "Progress")
    expect(menu).to_have_value("1_sums")
    menu.select_option("2_halves")
    expect(progress).to_contain_text("Half of ten?")

    # Of two predictions, one is on show at a time, and it stays through a step of its vote.
    question = show(instructor, "Votes").locator(".class-question:visible")
    expect(question).to_have_text(["Is 3 even?"])
    press(instructor, "Show another prediction (1 of 2)")
    press(instructor, "Reveal the votes")
    expect(votes.locator(".class-votes b:visible")).to_have_text(["0", "0"])
    expect(question).to_have_text(["Is 4 even?"])


def test_files_dropped_anywhere_are_taken_and_equal_results_have_a_dot_each(serve, visit, tmp_path):
    folder = tmp_path / "handed in"
    folder.mkdir()
    alone = tmp_path / "p-00000007.csv"
    for file in [alone, *(folder / f"p-0000000{number}.csv" for number in range(7))]:
        file.write_text(PERFECT_RUN.format(id=file.stem))
    instructor = visit(serve("--class", tmp_path / "class").links[-1])
    expect(instructor.locator("#count")).to_have_text("0 students")
    instructor.drop(instructor.locator(".class-bar"), alone, folder)
    expect(instructor.get_by_text("8 added, 0 already here, 0 refused.")).to_be_visible()

    dots = show(instructor, "Experiment").locator(".class-strip i")
    expect(dots).to_have_count(8)
    assert len({round(dot.bounding_box()["y"]) for dot in dots.all()}) == 8


def test_the_code_to_join_by_is_for_the_address_that_the_instructor_used(serve, visit, tmp_path):
    server = serve("--class", tmp_path, "--token", "sesame")
    instructor = visit(server.links[-1].replace("127.0.0.1", "room.test"))
    for link in (server.link.replace("127.0.0.1", "room.test"), server.link):
        shown = instructor.locator(".class-join:visible")
        expect(shown.locator(".class-link")).to_have_text(link)
        assert shown.locator("path").last.get_attribute("d") in segno.make_qr(link).svg_inline()
        shown.get_by_role("button", name="Show another address").click()


def test_a_group_may_be_added_to_the_link_either_way(serve, visit):
    server = serve("--token", "sesame")
    for ending, group in [("?group=B", "B"), ("&group=a", "A")]:
        page = visit(server.link + ending, "Experiment")
        expect(page.get_by_label("Group")).to_have_value(group)
        expect(page.locator(".site-class")).to_have_count(0)
