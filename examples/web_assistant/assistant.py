"""The agents: a chat for each user, and a job that runs on their new mail. Nothing here knows HTTP."""

import asyncio
import logging
from weakref import WeakValueDictionary

from langchain.agents import create_agent

from claw_core import Limit, Supervisor, Toolbox
from claw_langchain import ClawToolkit, SupervisionHandler, aresume, arun_on_event

TOOLS = [
    "GMAIL_FETCH_EMAILS",
    "GMAIL_SEND_EMAIL",
    "GMAIL_REPLY_TO_THREAD",
    "GMAIL_MOVE_TO_TRASH",
    "SLACK_SEND_MESSAGE",
]
CHAT_PROMPT = "You help the user with their Gmail and Slack. Answer briefly, in plain text."

JOB_TRIGGER = "GMAIL_NEW_GMAIL_MESSAGE"
JOB_INSTRUCTION = "When a mail arrives, acknowledge it and post a summary to #support."
JOB_TOOLKITS = ["gmail", "slack"]
# The job answers strangers, so it has no tool that reads the mailbox.
JOB_TOOLS = ["composio_gmail_reply_to_thread", "composio_slack_send_message"]

logger = logging.getLogger("web_assistant")


class Assistant:
    """One instance serves every user, because each run says whose it is."""

    def __init__(self, composio, model, *, intent_model, store, checkpointer, url):
        self.supervisor = Supervisor(
            store=store,
            limits=[Limit("GMAIL_SEND_EMAIL", calls=50), Limit("GMAIL_REPLY_TO_THREAD", calls=200)],
            notify=self.on_notice,
            console_url=f"{url}/claw",
        )
        self.toolbox = Toolbox(
            composio, allow=TOOLS, supervisor=self.supervisor, return_url=f"{url}/", pause_for_consent=True
        )
        tools = ClawToolkit(self.toolbox).get_tools()
        job_tools = [tool for tool in tools if tool.name in JOB_TOOLS]
        supervised = {"callbacks": [SupervisionHandler(self.supervisor, intent_model=intent_model)]}
        chat_agent = create_agent(model, tools, system_prompt=CHAT_PROMPT, checkpointer=checkpointer)
        self.chat_agent = chat_agent.with_config(supervised)
        self.job_agent = create_agent(model, job_tools, checkpointer=checkpointer).with_config(supervised)
        self._locks = WeakValueDictionary()

    # The chat

    async def reply(self, user_id, text):
        """Yield the pieces of the answer as they come. It ends early if a call has to wait for the user."""
        config = chat_config(user_id)
        async with self._lock(config["configurable"]["thread_id"]):
            question = {"messages": [("user", text)]}
            async for message, _ in self.chat_agent.astream(question, config, stream_mode="messages"):
                yield message

    async def history(self, user_id):
        state = await self.chat_agent.aget_state(chat_config(user_id))
        return state.values.get("messages", [])

    def _lock(self, thread_id):
        """LangGraph would let a new message and a resumed run write to one thread at once."""
        return self._locks.setdefault(thread_id, asyncio.Lock())

    # Going on after an approval, a rejection or consent

    async def on_notice(self, notice):
        if notice.type == "approval.answered":
            await self._resume(notice)
        else:  # This is the place to tell the user by mail or push, with `notice.url`.
            logger.info("For %s: %s.", notice.user_id, notice.headline)

    async def resume_missed(self):
        """Notices are lost with their process, but the answers are in the store."""
        for state in ("approved", "rejected"):
            for approval in await asyncio.to_thread(self.supervisor.list_approvals, state=state):
                try:
                    await self._resume(approval)
                except Exception:
                    logger.exception("The run of %s was not resumed.", approval.id)

    async def _resume(self, answered):
        agent = self.chat_agent if answered.session_id.startswith("chat:") else self.job_agent
        async with self._lock(answered.session_id):
            await aresume(agent, answered)

    # The job

    async def on_event(self, event):
        if event.name != JOB_TRIGGER:  # A Composio project sends all its triggers' events to one address.
            return
        result = await arun_on_event(self.job_agent, JOB_INSTRUCTION, event)
        logger.info("For %s: a new mail %s.", event.user_id, "started the job" if result else "needed no run")

    async def is_job_on(self, user_id):
        return any(one.is_active for one in await self._subscriptions(user_id))

    async def missing_toolkits(self, user_id):
        """The job runs with nobody there to give consent, so the user connects these first."""
        connections = await self.toolbox.auth.aconnections(user_id=user_id)
        connected = {toolkit for one in connections if one.status == "active" for toolkit in one.toolkits}
        return [toolkit for toolkit in JOB_TOOLKITS if toolkit not in connected]

    async def start_job(self, user_id):
        await self.toolbox.triggers.asubscribe(JOB_TRIGGER, user_id=user_id)

    async def stop_job(self, user_id):
        for subscription in await self._subscriptions(user_id):
            await self.toolbox.triggers.aunsubscribe(subscription.id, user_id=user_id)

    async def _subscriptions(self, user_id):
        subscriptions = await self.toolbox.triggers.asubscriptions(user_id=user_id)
        return [subscription for subscription in subscriptions if subscription.trigger == JOB_TRIGGER]


def chat_config(user_id):
    """The thread is made from the user, so no request can name someone else's."""
    return {"configurable": {"thread_id": f"chat:{user_id}", "user_id": user_id}}
