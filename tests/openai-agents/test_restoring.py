import asyncio
from dataclasses import dataclass

import pytest
from agents import RunState, SQLiteSession

from claw_core import ClawError, Rule, Supervisor, Toolbox, acting_as
from claw_openai_agents import ClawToolkit, Runner, approval_id, resume, supervise
from support.catalogs import USER
from support.harness import call
from support.openai_agents_harness import (
    DELETE,
    KIM,
    TO_KIM,
    agent_of,
    restored,
)


@pytest.mark.parametrize("in_store", [True, False, None])
@pytest.mark.parametrize("in_state", [True, False, None])
async def test_either_place_can_approve_and_a_rejection_in_either_wins(
    office, ran, supervisor, in_state, in_store
):
    agent = supervise(agent_of([DELETE, "Over."], office), supervisor, pause=True)
    state = await restored(agent, await Runner.run(agent, "Delete page 9."))
    (interruption,) = state.get_interruptions()
    shown = approval_id(state, interruption)
    assert "destructive" in str(supervisor.approval(shown).reasons)

    if in_state is not None:
        (state.approve if in_state else state.reject)(interruption)
    if in_store is not None:
        (supervisor.approve if in_store else supervisor.reject)(shown)
    result = await Runner.run(agent, state)

    answers = {in_state, in_store} - {None}
    expected = "pending" if not answers else "used" if all(answers) else "rejected"
    assert supervisor.approval(shown).state == expected
    assert (ran, len(result.interruptions)) == ([9] * (expected == "used"), expected == "pending")


async def test_a_state_that_is_resumed_twice_repeats_no_write(office, ran):
    agent = supervise(agent_of([DELETE, TO_KIM, "Over.", TO_KIM], office), pause=True)
    paused = await Runner.run(agent, f"Delete page 9, and send an email to {KIM}.")

    for _ in range(2):
        state = await restored(agent, paused)
        state.approve(*state.get_interruptions())
        result = await Runner.run(agent, state)

    assert (ran, [item.name for item in result.interruptions]) == ([9, KIM], ["send_email"])


async def test_an_approval_in_the_state_is_not_enough_for_a_store_that_never_asked(office, ran):
    def worker():
        return supervise(agent_of(lambda prompt: DELETE, office), Supervisor(store="memory"), pause=True)

    other = worker()
    state = await restored(other, await Runner.run(worker(), "Delete page 9."))
    state.approve(*state.get_interruptions())

    assert (len((await Runner.run(other, state)).interruptions), ran) == (1, [])


@pytest.mark.parametrize("who_asks", ["claw", "the tool"])
async def test_a_rejected_call_is_no_evidence_for_the_answer(office, who_asks):
    office[2].needs_approval = who_asks == "the tool"
    supervisor = Supervisor(store="memory", rules=[Rule("allow", "delete_page")] * (who_asks == "the tool"))
    agent = supervise(agent_of([DELETE, "I deleted page 9.", "I did not."], office), supervisor, pause=True)
    state = (await Runner.run(agent, "Delete page 9.")).to_state()

    state.reject(*state.get_interruptions(), rejection_message="Keep it.")

    assert (await Runner.run(agent, state)).final_output == "I did not."


async def test_calls_can_be_answered_one_at_a_time(office, ran, supervisor):
    pages = [call("delete_page", page=page) for page in (1, 2, 3)]
    agent = supervise(agent_of([pages, "Over."], office), supervisor, pause=True)
    result = await Runner.run(agent, "Delete the pages.")

    for waiting, approves in ((2, False), (1, True), (0, True)):
        state = await restored(agent, result)
        (state.approve if approves else state.reject)(state.get_interruptions()[0])
        result = await Runner.run(agent, state)
        assert (len(result.interruptions), len(supervisor.pending())) == (waiting, waiting)

    assert (ran, result.final_output) == ([2, 3], "Over.")


@pytest.mark.parametrize("is_saved", [False, True])
@pytest.mark.parametrize("answer", ["state", "store", "no"])
@pytest.mark.parametrize("way", ["as_tool", "handoff"])
async def test_another_agents_call_pauses_the_whole_run(office, ran, supervisor, way, answer, is_saved):
    def front(script, helpers_script):
        helper = agent_of(helpers_script, office, name="helper")
        if way == "handoff":
            return supervise(agent_of(script, handoffs=[helper]), supervisor, pause=True)
        return supervise(agent_of(script, [helper.as_tool("ask", "Ask.")]), supervisor, pause=True)

    first = call("ask", input="Delete it.") if way == "as_tool" else call("transfer_to_helper")
    agent = front([first, "Over."], [TO_KIM, DELETE, "Over."])
    paused = await Runner.run(agent, f"Email {KIM}, and delete page 9.")
    if is_saved:
        agent = front(["Over."], ["Over."])
    state = await restored(agent, paused) if is_saved else paused.to_state()

    (interruption,) = state.get_interruptions()
    if answer == "store":
        supervisor.approve(approval_id(state, interruption))
    else:
        (state.approve if answer == "state" else state.reject)(interruption)
    result = await Runner.run(agent, state)

    assert (ran, result.final_output) == ([KIM] if answer == "no" else [KIM, 9], "Over.")
    assert supervisor.pending() == []


async def test_claw_adds_no_key_and_no_link_to_a_saved_state(sandbox, supervisor):
    toolbox = Toolbox(sandbox.arcade(), allow=["Gmail.*"], user_id=USER, pause_for_consent=True)
    agent = agent_of([call("arcade_gmail_list_emails")], await ClawToolkit(toolbox).aget_tools())

    saved = (await Runner.run(supervise(agent, supervisor, pause=True), "Read.")).to_state().to_string()

    (approval,) = supervisor.pending()
    assert approval.id in saved
    assert sandbox.api_key not in saved and approval.consent_links[0]["url"] not in saved
    supervisor.reject(approval.id)


async def test_of_several_workers_one_resumes_the_run_as_its_user(office, ran, supervisor):
    agent = supervise(agent_of([DELETE, "Over."], office), supervisor, pause=True)
    with acting_as("ann"):
        paused = await Runner.run(agent, "Delete page 9.")
    states = [await restored(agent, paused) for _ in range(3)]

    supervisor.approve(supervisor.pending("ann")[0].id)
    results = await asyncio.gather(*(resume(agent, state) for state in states))

    assert ([result.final_output for result in results if result], ran) == (["Over."], [9])
    with pytest.raises(ClawError, match="takes a RunState"):
        await resume(agent, paused)


async def test_a_new_message_withdraws_the_approvals_of_a_paused_run(office, ran, supervisor):
    agent, session = (
        supervise(agent_of([DELETE, "Fine."], office), supervisor, pause=True),
        SQLiteSession("chat"),
    )
    paused = await Runner.run(agent, "Delete page 9.", session=session)

    await Runner.run(agent, "Never mind.", session=session)

    assert (supervisor.pending(), await resume(agent, paused.to_state()), ran) == ([], None, [])


@pytest.mark.parametrize("always", [False, True])
async def test_a_sub_agents_approved_call_pauses_again_for_consent(sandbox, supervisor, always):
    toolbox = Toolbox(sandbox.arcade(), allow=["Gmail.*"], user_id=USER, pause_for_consent=True)
    trash = call("arcade_gmail_trash_email", email_id="msg-1")
    helper = agent_of([trash, "Over."], await ClawToolkit(toolbox).aget_tools(), name="helper")
    agent = agent_of([call("ask", input="Delete it."), "Over."], [helper.as_tool("ask", "Ask.")])
    result = await Runner.run(supervise(agent, supervisor, pause=True), "Delete msg-1.")

    for asks_for_consent in (False, True):
        state = await restored(agent, result)
        (interruption,) = state.get_interruptions()
        links = supervisor.approval(approval_id(state, interruption)).consent_links
        assert (bool(links), sandbox.executions) == (asks_for_consent, [])
        if links:
            sandbox.consent(links[0]["url"])
        state.approve(interruption, always_approve=always)
        result = await Runner.run(agent, state)

    assert (result.final_output, len(sandbox.executions)) == ("Over.", 1)


async def test_a_state_resumes_as_its_own_user_and_approves_nothing_for_another(office, ran, supervisor):
    agent = supervise(agent_of([DELETE, "Over."], office), supervisor, pause=True)
    with acting_as("ann"):
        paused = await Runner.run(agent, "Delete page 9.")

    for user, pages, waiting in (("bob", [], {"ann", "bob"}), (None, [9], {"bob"})):
        state = await restored(agent, paused)
        state.approve(*state.get_interruptions())
        await Runner.run(agent, state, context={"user_id": user})
        assert (ran, {approval.user_id for approval in supervisor.pending()}) == (pages, waiting)


async def test_a_context_override_is_refused_and_the_advice_works(office, ran, supervisor):
    @dataclass
    class Context:
        user_id: str

    agent, ann = supervise(agent_of([DELETE, "Over."], office), supervisor, pause=True), Context("ann")
    saved = (await Runner.run(agent, "Delete page 9.", context=ann)).to_state().to_string()
    supervisor.approve(supervisor.pending()[0].id)

    state = await RunState.from_string(agent, saved, context_override=ann)
    for go_on in (Runner.run, resume):
        with pytest.raises(ClawError, match="context_deserializer"):
            await go_on(agent, state)
    state = await RunState.from_string(agent, saved, context_deserializer=lambda saved: ann)

    assert ((await resume(agent, state)).final_output, ran) == ("Over.", [9])


async def test_a_stream_that_stopped_before_its_first_step_can_be_resumed():
    agent = supervise(agent_of(["Hello."]))
    stream = Runner.run_streamed(agent, "Hello.")
    stream.cancel("after_turn")
    async for _ in stream.stream_events():
        pass

    assert (await Runner.run(agent, await restored(agent, stream))).final_output == "Hello."
