import re

import pytest
from playwright.sync_api import expect
from starlette.responses import HTMLResponse

from claw_core import Done, Toolbox
from support.console import ADMIN, ANN, served


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def poll_now(page):
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def places_of_buttons(page):
    """Where on the screen each button of each card is, hidden or not."""
    return page.eval_on_selector_all(
        ".card button", "buttons => buttons.map(button => JSON.stringify(button.getBoundingClientRect()))"
    )


def test_a_call_arrives_by_itself_and_is_remembered_and_revoked(console, browse):
    page = browse(f"{console.url}/")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()

    ids = console.trash(1, 2, 3)
    expect(page).to_have_title("(3) Inbox · claw")
    expect(page.locator(".card:not(.arriving)")).to_have_count(1)
    expect(page.get_by_text("Nothing is waiting")).to_be_hidden()
    button(page, "Approve and remember…").click()
    expect(page.locator(".scopes")).to_have_text(console.supervisor.approval(ids[0]).grant_scope)
    button(page, "Always allow").click()
    expect(page.locator(".ending")).to_contain_text("Approved by you. Calls like it no longer ask.")
    assert isinstance(
        console.converse("Delete msg-4.").step("Gmail.TrashEmail", {"email_id": "msg-4"})[0], Done
    )

    button(page, "Clear answered").click()
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    page.get_by_role("link", name="Permissions").click()
    button(page, "Revoke").click()
    expect(page.get_by_text("Nothing is remembered")).to_be_visible()


@pytest.mark.parametrize("width", [1100, 360])
def test_an_update_keeps_what_is_typed_and_moves_no_button(console, browse, width):
    above, group, typed_in = console.own_call({"id": 1}), console.trash(1, 2, 3), console.planted_send()
    page = browse(f"{console.url}/", viewport={"width": width, "height": 700})
    button(page, "Reject…").last.click()
    page.keyboard.type("Not to a str")
    before = places_of_buttons(page)

    console.supervisor.reject([above, group[0]], by="someone.with.a.very.long.name@subsidiary.example.com")
    console.own_call({"id": 2}, name="later")
    poll_now(page)
    expect(page.locator(".card")).to_have_count(4)
    expect(page.locator(".card").first).to_contain_text("Rejected by someone")
    expect(button(page, "Approve 2")).to_be_visible()

    assert places_of_buttons(page)[: len(before)] == before
    page.keyboard.type("anger.")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".card").nth(2)).to_contain_text("Rejected by you")
    assert console.supervisor.approval(typed_in).message == "Not to a stranger."
    assert places_of_buttons(page)[: len(before)] == before


def test_a_card_answers_only_the_calls_that_it_shows_ticked(console, browse):
    conversation = console.converse("Delete msg-1, msg-2 and msg-3.")
    first, second = conversation.step("Gmail.TrashEmail", {"email_id": "msg-1"}, {"email_id": "msg-2"})
    page = browse(f"{console.url}/approvals/{first.approval_id}")
    late = conversation.tools["Gmail.TrashEmail"].call(conversation.turn.run(), {"email_id": "msg-3"}, "late")
    assert len(console.supervisor.like_calls(console.supervisor.approval(late.approval_id))) == 3

    page.get_by_role("checkbox").last.uncheck()
    button(page, "Approve 1").dblclick()

    expect(page.locator("li.ended")).to_have_count(1)
    states = [console.state(held.approval_id) for held in (first, second, late)]
    assert states == ["approved", "pending", "pending"]


def test_two_people_who_answer_at_once_see_one_outcome(console, browse):
    (held,) = console.trash(1)
    pages, requests = [browse(f"{console.url}/", person) for person in (ANN, ADMIN)], []
    for page in pages:
        page.route("**/answer", lambda route: requests.append(route))

    button(pages[0], "Approve once").click()
    button(pages[1], "Reject…").click()
    button(pages[1], "Reject").click()
    while len(requests) < 2:
        pages[0].wait_for_timeout(20)
    for request in requests:
        request.continue_()

    for page in pages:
        expect(page.locator(".card.ended")).to_be_visible()
    approval = console.supervisor.approval(held)
    winner, loser = pages if approval.answered_by == ANN else reversed(pages)
    expect(winner.locator(".ending")).to_contain_text(f"{approval.state.capitalize()} by you")
    expect(loser.locator(".ending")).to_contain_text(
        f"{approval.state.capitalize()} by {approval.answered_by}"
    )
    expect(loser.get_by_role("alert")).to_contain_text("yours changed nothing")


def test_everything_can_be_done_by_keyboard(console, browse):
    group, mail = console.trash(1, 2), console.planted_send()
    page = browse(f"{console.url}/")

    def tab_to(target):
        for _ in range(30):
            page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                assert target.evaluate("element => getComputedStyle(element).outlineStyle") == "solid"
                return
        pytest.fail(f"Tab does not reach {target}")

    tab_to(page.get_by_role("link", name="Skip to the content"))
    page.keyboard.press("Enter")
    tab_to(page.get_by_role("checkbox").first)
    page.keyboard.press("Enter")  # In most forms, this would press the first button.
    page.keyboard.press("Space")
    tab_to(button(page, "Approve 1"))
    page.keyboard.press("Enter")
    expect(page.locator("li.ended")).to_have_count(1)
    tab_to(page.get_by_text("where they came from"))
    page.keyboard.press("Enter")
    expect(page.locator(".origin")).to_contain_text("stranger@example.net")
    tab_to(button(page, "Edit…"))
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    expect(button(page, "Edit…")).to_be_focused()
    page.keyboard.press("Enter")
    page.keyboard.press("Control+A")
    page.keyboard.type("team@example.com")
    tab_to(button(page, "Approve with these changes"))
    page.keyboard.press("Enter")

    expect(page.locator(".ending").last).to_be_focused()
    assert [console.state(held) for held in group] == ["pending", "approved"]
    assert console.supervisor.approval(mail).edited_arguments["recipient"] == "team@example.com"


def test_an_edit_changes_only_what_was_typed_and_survives_a_mistake(console, browse):
    arguments = {
        "amount": 5,
        "lines": "\none\ntwo\n",
        "odd": "a\r\nb\u202e</textarea><b>",
        "big": 2**70,
        "none": "",
    }
    held = console.own_call(arguments)
    page = browse(f"{console.url}/approvals/{held}")
    expect(page.locator("pre mark")).to_have_text(["\\r", "\\u202e"])

    button(page, "Edit…").click()
    page.get_by_label("amount as JSON").fill("forty")
    button(page, "Approve with these changes").click()
    expect(page.get_by_role("alert")).to_contain_text("amount is not valid JSON")
    expect(page.get_by_label("amount as JSON")).to_have_value("forty")
    page.get_by_label("amount as JSON").fill("40")
    button(page, "Approve once").click()
    expect(page.get_by_role("alert")).to_contain_text("You have changed the arguments")
    button(page, "Approve with these changes").click()

    expect(page.locator(".ending")).to_contain_text("Edited and approved by you")
    assert console.supervisor.approval(held).edited_arguments == arguments | {"amount": 40}


def test_an_open_page_says_when_it_is_cut_off_and_when_a_call_expires(console, browse):
    held = console.own_call({"id": 1})
    page = browse(f"{console.url}/")

    page.context.set_offline(True)
    poll_now(page)
    expect(page.get_by_role("status")).to_contain_text("Offline")
    page.context.set_offline(False)
    console.expire(held)
    poll_now(page)
    expect(page.locator(".ending")).to_contain_text("Expired")
    page.context.clear_cookies()
    poll_now(page)
    expect(page.get_by_role("status")).to_contain_text("Signed out")


def test_answers_work_without_the_script(console, browse):
    held, _ = console.trash(1, 2)
    page = browse(f"{console.url}/", java_script_enabled=False)

    page.get_by_role("checkbox").first.press("Enter")
    button(page, "Allow for this conversation").click()

    expect(page.get_by_role("heading", level=1)).to_have_text("Approved by you")
    assert console.supervisor.grants(ANN)[0].session_id == console.supervisor.approval(held).session_id


def test_every_page_fits_a_small_phone_in_the_dark_and_loads_nothing_from_elsewhere(console, browse):
    long = "w" * 200
    held, answered = (
        console.planted_send(name=long, subject=long),
        console.own_call({long: long}, tool=f"delete_{long}"),
    )
    console.trash(1, 2)
    console.supervisor.approve(answered, by=long, remember="always")
    phone = {"viewport": {"width": 320, "height": 640}, "has_touch": True, "color_scheme": "dark"}
    page, fetched = browse("about:blank", ADMIN, **phone), []
    page.on("request", lambda request: fetched.append(request.url))
    paths = [
        "/",
        f"/approvals/{held}",
        f"/approvals/{answered}",
        "/activity",
        "/permissions",
        "/connections",
        "/x",
    ]

    for path in [*paths, f"/activity/{console.supervisor.approval(held).session_key}"]:
        page.goto(f"{console.url}{path}?user={ANN}")
        assert page.evaluate("document.documentElement.scrollWidth") <= 320, path
        targets = page.locator("button:visible, .menu a")
        for box in targets.evaluate_all("all => all.map(one => one.getBoundingClientRect().toJSON())"):
            assert box["height"] >= 44, path
            assert box["x"] + box["width"] <= 320, path

    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert max(map(int, re.findall(r"\d+", background))) < 40
    assert all(url.startswith(console.url) for url in fetched)


def test_a_browser_neither_frames_the_console_nor_answers_for_another_site(console, browse):
    (held,) = console.trash(1)
    fields = {"token": console.client(ANN).token, "id": held, "action": "approve"}
    inputs = "".join(f'<input name="{name}" value="{value}">' for name, value in fields.items())
    form = f'<form method="post" action="{console.url}/answer">{inputs}<button>Win</button></form>'
    html = f'<iframe src="{console.url}/"></iframe>{form}'

    with served(HTMLResponse(html)) as other_port:
        page = browse(other_port)
        assert page.frames[1].locator(".card").count() == 0
        page.get_by_text("Win").click()
        page.get_by_text("came from another site").wait_for()

    assert console.state(held) == "pending"


def test_a_person_connects_and_disconnects_in_a_browser(console, browse):
    page = browse(f"{console.url}/connections")

    page.get_by_role("button", name="Connect Slack").click()
    page.get_by_role("link", name="Continue").click()
    page.get_by_role("button", name="Allow").click()
    expect(page.get_by_role("status")).to_contain_text("Slack is connected")
    page.get_by_role("button", name="Disconnect Gmail").click()
    page.get_by_role("button", name="Disconnect", exact=True).click()

    expect(page.get_by_role("status")).to_contain_text("Disconnected")
    assert [found.toolkits for found in console.toolbox.auth.connections(user_id=ANN)] == [("Slack",)]


def test_a_browser_passes_the_verifier_only_with_its_own_link(console, browse):
    console.sandbox.verifier_url = f"{console.url}/connections/verify"
    victim = browse(console.toolbox.auth.login_toolkit("slack", user_id=ANN).link.url, "victim")
    ann, referers = browse(f"{console.url}/connections"), []
    for page in (victim, ann):
        page.on("request", lambda request: referers.append(request.headers.get("referer", "")))

    victim.get_by_role("button", name="Allow").click()
    expect(victim.get_by_text("made for another user")).to_be_visible()
    victim.get_by_role("link", name="Go to the inbox").click()
    ann.get_by_role("button", name="Connect Slack").click()
    ann.get_by_role("link", name="Continue").click()
    ann.get_by_role("button", name="Allow").click()

    expect(ann.get_by_role("status")).to_contain_text("Slack is connected")
    assert any(referers)
    assert not any("flow_id" in referer for referer in referers)


def test_a_person_types_a_key_at_the_vendor_and_comes_back(start_console, sandbox, browse):
    sandbox.auth_scheme("slack", "API_KEY")
    console = start_console({"toolbox": Toolbox(sandbox.composio(), allow=["Slack.*"])})
    page = browse(f"{console.url}/connections")

    for button, notice in (("Cancel", "slack was not connected"), ("Connect", "slack is connected")):
        page.get_by_role("button", name="Connect slack through").click()
        page.get_by_role("link", name="Continue").click()
        if button == "Connect":
            page.get_by_label("API key").fill("any text")
        page.get_by_role("button", name=button).click()
        expect(page.get_by_role("status")).to_contain_text(notice)
