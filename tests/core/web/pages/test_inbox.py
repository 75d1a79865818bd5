import re

from support.console import ADMIN, ANN, text_of


def test_like_calls_are_one_card_and_one_decision(console):
    ids, other, ann = console.trash(1, 2, 3), console.planted_send(), console.client(ANN)

    assert ann.get("/").text.count("<article") == 2
    assert re.findall(r'name="id" value="(\w+)"', ann.get(f"/approvals/{ids[1]}").text) == ids
    assert re.findall(r'name="id" value="(\w+)"', ann.get(f"/approvals/{ids[1]}?alone=1").text) == [ids[1]]
    ann.submit("/answer", id=ids, action="approve")

    assert [console.state(held) for held in (*ids, other)] == ["approved"] * 3 + ["pending"]


def test_opening_a_link_answers_nothing(console):
    held, ann = console.planted_send(), console.client(ANN)
    query = {"id": held, "action": "approve", "token": ann.token}

    assert "came from the body of" in text_of(ann.get(f"/approvals/{held}", params=query))
    assert ann.head(f"/approvals/{held}").status_code == 200
    assert ann.get("/answer", params=query).status_code == 405
    assert console.state(held) == "pending"


def test_a_late_answer_changes_nothing_and_shows_the_first(console):
    (held,) = console.trash(1)
    console.client(ADMIN).submit("/answer", id=held, action="reject", note="Keep it.\r\nPlease.")

    page = text_of(console.client(ANN).submit("/answer", id=held, action="always"))

    assert "Rejected by admin" in page
    assert console.supervisor.approval(held).message == "Keep it.\nPlease."
    assert console.supervisor.grants() == []


def test_an_expired_and_a_withdrawn_call_say_so(console):
    expired, withdrawn = console.own_call({"id": 2}), console.own_call({"id": 1}, name="chat")
    console.supervisor.session("chat", ANN).end()
    console.expire(expired)

    assert "Nobody answered in time" in text_of(
        console.client(ANN).submit("/answer", id=expired, action="approve")
    )
    assert "no longer needs this call" in console.client(ANN).read(f"/approvals/{withdrawn}")


def test_a_long_value_is_cut_only_in_a_list_and_says_so(console):
    held, ann = console.own_call({"id": 1, "text": "word " * 2_000 + "postscript"}), console.client(ANN)

    assert "5,010 more characters are not shown" in ann.read("/")
    assert "postscript" in ann.read(f"/approvals/{held}")


def test_a_full_inbox_has_a_second_page(console):
    ids = [console.own_call({"id": number}, name=str(number)) for number in range(101)]
    ann = console.client(ANN)

    first = ann.get("/").text
    second = ann.get(console.origin + re.search(r'rel="next" href="([^"]+)"', first)[1]).text

    assert re.findall(r'name="id" value="(\w+)"', first + second) == ids
    assert ">99+<" in first
