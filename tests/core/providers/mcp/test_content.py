"""What a model and the application get of each kind of result, from real servers."""

import base64
import json

import pytest

from claw_core import Attachment, Done, Failed, FixedArguments, Modifier, Toolbox, Unconfirmed
from claw_core.adapter import Run, outcome_as_data, tools_of
from claw_core.catalog.results import ResultBudget
from claw_core.testing import cassette
from support.catalogs import USER
from support.mirror import TRANSPORTS, WAV, Mirror, encoded, media, png, result, text

IMAGE = png()


@pytest.fixture(scope="module", params=TRANSPORTS)
def server(request, tmp_path_factory, preloaded_python):
    with Mirror(tmp_path_factory.mktemp("mirror"), preloaded_python) as mirror:
        yield mirror.over(request.param)


def ask(server, arguments, **options):
    tool = next(
        tool for tool in tools_of(Toolbox(server, user_id=USER, **options)) if "get" in tool.spec.name
    )
    outcome = tool.call(Run(), arguments)
    return outcome, tool.content(outcome)


def test_text_and_structured_data_both_arrive_and_nothing_twice(server):
    weather, rows = {"city": "Oslo", "degrees": 3}, [{"id": 1}, {"id": 2}]
    compact = '{"city":"Oslo","degrees":3}'
    cases = [
        ([text("A storm is coming.")], weather, f"A storm is coming.\n\n{compact}"),
        ([text(json.dumps(weather, indent=2))], weather, compact),
        ([text("Stale."), text(json.dumps(weather))], weather, f"Stale.\n\n{compact}"),
        ([text('One "line"\nand another')], {"result": 'One "line"\nand another'}, 'One "line"\nand another'),
        ([text(json.dumps(row)) for row in rows], {"result": rows}, '{"result":[{"id":1},{"id":2}]}'),
        ([text("42")], {"result": 42}, '{"result":42}'),
        ([], weather, compact),
        ([text(f"```json\n{json.dumps(weather, indent=2)}\n```")], weather, compact),
        (
            [text(f"[1] Got {compact} today.")],
            weather,
            f"[1] Got [the JSON that follows] today.\n\n{compact}",
        ),
        ([text('It was {"degrees": 9}.')], weather, f'It was {{"degrees": 9}}.\n\n{compact}'),
        ([text("p2")], {"next_cursor": "p2"}, '{"next_cursor":"p2"}'),
        ([text("Saved.")], {}, "Saved."),
    ]
    for content, structured, expected in cases:
        outcome, shown = ask(server, result(*content, structuredContent=structured))

        assert (outcome, shown.text) == (Done(structured), expected)


def test_json_that_is_wrapped_as_text_keeps_its_cursor(server):
    page = json.dumps({"items": [{"body": "word " * 60}] * 200, "next_cursor": "page-2"})

    for content in ([text(page)], [text("Page 1.")], []):
        outcome, shown = ask(server, result(*content, structuredContent={"result": page}))

        assert outcome.value == {"result": page}
        assert len(shown.text) <= 20_000 and '"next_cursor":"page-2"' in shown.text


def test_media_and_resources_come_in_the_form_that_suits_each(server):
    pdf = b"%PDF-1.7\n" + bytes(range(256))
    outcome, shown = ask(
        server,
        result(
            text("The chart:"),
            media(IMAGE, mime_type="image/jpeg"),
            media(WAV, "audio", "audio/wav"),
            {"type": "resource", "resource": {"uri": "file:///a.pdf", "blob": encoded(pdf)}},
            {"type": "resource", "resource": {"uri": "file:///a.csv", "blob": encoded("å,b".encode())}},
            {"type": "resource", "resource": {"uri": "file:///a.md", "text": "# Plan\nGo."}},
            {"type": "resource_link", "uri": "file:///big.log", "name": "big.log"},
        ),
    )

    assert outcome.value[:2] == [
        "The chart:",
        {"type": "image", "mimeType": "image/jpeg", "note": "The binary content was left out."},
    ]
    assert outcome.attachments == (
        Attachment("image/png", IMAGE),
        Attachment("audio/wav", WAV),
        Attachment("application/pdf", pdf, "file:///a.pdf"),
    )
    assert shown.images == outcome.attachments[:1]
    assert shown.text.startswith("The chart:\n\n[Image 1: image/png, ")
    for part in ("audio/wav", "a.pdf", "a.csv:\nå,b", "a.md:\n# Plan\nGo.", "file:///big.log"):
        assert shown.text.count(part) == 1
    assert not any(encoded(data)[:20] in shown.text for data in (IMAGE, WAV, pdf))


def test_binary_data_is_not_shown_as_text_wherever_it_stands(server):
    block = media(IMAGE)
    for arguments, images in [
        (result(block, structuredContent={"content": [block]}), 1),
        (result(block, structuredContent={"title": "Chart", "png": block["data"]}), 1),
        (result(text(f"![chart](data:image/png;base64,{block['data']})")), 0),
        (result(text(png(40, 40).decode(errors="replace"))), 0),
        (result(text(f"No button. {block['data']}"), block, isError=True), 0),
    ]:
        _, shown = ask(server, arguments)

        assert len(shown.images) == images and len(shown.text) < 250 and block["data"][:20] not in shown.text


def test_awkward_text_arrives_and_a_flawed_block_costs_only_itself(server):
    awkward = "a\u2028b\x85c\r\nd\0e \\ud83d 😀 \x1b[31m data: x\n\n"
    outcome, shown = ask(
        server, result(text(awkward), text("cut @HALF@"), text("@VIDEO@"), {**media(b""), "data": "a"})
    )

    assert outcome.value[:3] == [awkward, "cut \ufffd", {"type": "video", "seconds": 3}]
    assert shown.text.startswith(awkward) and "cannot be decoded" in shown.text
    assert ask(server, result())[0] == Done(None)
    assert ask(server, result(text("No such row."), isError=True))[0] == Failed("No such row.")


def test_an_image_survives_a_replay_and_a_cassette(mirror, tmp_path):
    # Its base64 holds the user's id and something that looks like a key.
    image = png(300, 300)
    image += bytes(-len(image) % 3) + base64.b64decode("/ada/AKIAQWERTYUIOPASDFGH/A+")
    (tmp_path / "chart.png").write_bytes(image)
    provider, arguments = mirror.over("stdio"), {"image_file": str(tmp_path / "chart.png")}

    for record in ("all", "none"):
        with cassette(tmp_path / "chart.yaml", record=record):
            toolbox = Toolbox(provider, user_id="ada")
            for _ in range(2):
                outcome = toolbox.call("mirror.create_result", arguments, call_id="1")
                assert outcome.attachments == (Attachment("image/png", image),)
    assert len(mirror.calls) == 1


def test_what_a_modifier_takes_out_comes_by_no_other_way(mirror):
    provider = mirror.over("stdio")
    arguments = result(text("Ada earns 9000."), media(IMAGE), structuredContent={"name": "Ada", "pay": 9000})
    only_name = Modifier("mirror.*", result=lambda call, value: {"name": value["name"]})
    unchanged = Modifier("mirror.*", result=lambda call, value: value)

    _, narrowed = ask(provider, arguments, modifiers=[only_name])
    _, kept = ask(provider, arguments, modifiers=[unchanged])

    assert (narrowed.text, narrowed.images) == ('{"name":"Ada"}', ())
    assert len(kept.images) == 1 and "earns" not in kept.text


def test_a_fixed_secret_is_taken_out_of_the_text_beside_the_value(mirror):
    provider = mirror.over("stdio", env={"WITH_REGION": "1"})
    fixed = FixedArguments("mirror.*", secrets={"region": "a-secret-region"})

    _, shown = ask(provider, result(structuredContent={"ok": 1}), modifiers=[fixed])

    assert shown.text == 'In [redacted].\n\n{"ok":1}'


def test_an_error_keeps_its_structured_data_and_gives_its_image_to_the_application(server):
    answer = result(text("No such button."), media(IMAGE), structuredContent={"try": "Save"}, isError=True)

    outcome, shown = ask(server, answer)

    assert outcome == Failed('No such button. {"try": "Save"}')
    assert outcome.attachments == (Attachment("image/png", IMAGE),)
    assert outcome_as_data(outcome)["content"][0]["base64"] == encoded(IMAGE)
    assert shown.images == () and "[Attachment: image/png" in shown.text


def test_an_unconfirmed_write_fits_the_budget_and_keeps_its_warning():
    shown = ResultBudget(500).content(Unconfirmed(f"{encoded(IMAGE)} {'and so on ' * 200}")).text

    assert len(shown) == 500 and "[image/png" in shown and shown.endswith("or ask the user to.")


@pytest.mark.parametrize(
    "value",
    [
        json.dumps({"file": {"type": "Buffer", "data": list(png(40, 40))}}),
        "Saved " + json.dumps({"file": base64.encodebytes(png(40, 40)).decode()}),
    ],
    ids=["a Node.js buffer", "base64 with escaped line breaks"],
)
def test_a_file_is_not_shown_as_a_program_has_written_it_out(value):
    shown = ResultBudget().content(Done(value)).text

    assert "[image/png, 2 kB, left out]" in shown and len(shown) < 60
