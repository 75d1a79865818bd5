// Keeps the cards up to date, and sends answers without leaving the page.
//
// Nothing that this script does may move a button or touch what a person has typed. So a new card goes at the end, and
// a card that has ended keeps its place and its size until it is cleared.
"use strict";

const POLL_MS = 1500;
const HIDDEN_POLL_MS = 15000;
const TIMEOUT_MS = 20000;
// A new card ignores clicks for this long, since a click that soon was aimed at what was there before.
const ARMING_MS = 600;
// Once every card has ended, they stay for this long.
const LINGER_MS = 6000;

const list = document.querySelector("[data-updates]");
const isInbox = "inbox" in list.dataset;
const clearButton = document.querySelector("[data-clear]");
const pageTitle = document.title;
let lastEnded = 0;

const waitingCalls = (root) => [...root.querySelectorAll("[data-call]:not(.ended)")];
const announce = (text) => (document.querySelector("[data-announcer]").textContent = text);

function hasUnsentText(card) {
  const fields = [...card.querySelectorAll("textarea")];
  return !card.classList.contains("answered-here") && fields.some((field) => field.value !== field.defaultValue);
}

async function post(url, body) {
  const headers = { accept: "application/json" };
  const options = { method: "POST", body, headers, redirect: "manual", signal: AbortSignal.timeout(TIMEOUT_MS) };
  const response = await fetch(url, options);
  // An application may send a visitor whom it no longer knows to its sign-in page.
  if (response.type === "opaqueredirect") return { status: 401, error: { message: "Sign in again." } };
  return { status: response.status, ...(await response.json()) };
}

function showCount(card) {
  const count = card.querySelectorAll("[name=id]:checked:enabled").length;
  for (const label of card.querySelectorAll("[data-count]")) {
    const button = label.closest("button");
    if (button.offsetWidth) button.style.minWidth = `${button.getBoundingClientRect().width}px`;
    label.textContent = count;
  }
}

function endCard(card, endings) {
  const differ = endings.some((ending) => ending.headline !== endings[0].headline);
  const { tone, headline, detail } = differ
    ? { tone: "neutral", headline: "Answered", detail: tally(endings) }
    : endings[0];
  const line = card.querySelector(".ending");
  const hadFocus = card.contains(document.activeElement) && !document.activeElement.matches("textarea");
  card.classList.add("ended");
  line.dataset.tone = tone;
  line.title = `${headline}. ${detail}`;
  line.querySelector("strong").textContent = `${headline}.`;
  line.querySelector(".quiet").textContent = detail;
  for (const button of card.querySelectorAll("button")) button.disabled = true;
  if (hadFocus) line.focus({ preventScroll: true });
  announce(`${card.querySelector("h2").textContent}: ${headline}.`);
  clearButton?.classList.remove("invisible");
  lastEnded = Date.now();
}

function tally(endings) {
  const counts = new Map();
  for (const { headline } of endings) counts.set(headline, (counts.get(headline) ?? 0) + 1);
  return [...counts].map(([headline, count]) => `${headline}: ${count}.`).join(" ");
}

function showEndings(endings) {
  for (const card of list.querySelectorAll(".card:not(.ended)")) {
    for (const call of waitingCalls(card)) {
      const ending = endings[call.dataset.call];
      if (!ending) continue;
      call.ending = ending;
      call.classList.add("ended");
      call.dataset.tone = ending.tone;
      call.title = ending.headline;
      Object.assign(call.querySelector("[name=id]"), { disabled: true, checked: false });
    }
    if (waitingCalls(card).length) showCount(card);
    else endCard(card, [...card.querySelectorAll("[data-call]")].map((call) => call.ending));
  }
}

function showWaiting(count) {
  const badge = document.querySelector(".badge");
  badge.hidden = count === 0;
  badge.textContent = count < badge.dataset.most ? count : `${badge.dataset.most - 1}+`;
  document.title = count && isInbox ? `(${badge.textContent}) ${pageTitle}` : pageTitle;
}

function arm(card) {
  card.classList.add("arriving");
  setTimeout(() => card.classList.remove("arriving"), ARMING_MS);
}

function addCard(html) {
  const template = document.createElement("template");
  template.innerHTML = html; // The server has escaped it, as it does a whole page.
  const card = template.content.querySelector(".card");
  // A slow reply may bring a call that has been shown, and even answered, since it was asked for.
  if (waitingCalls(card).some((call) => list.querySelector(`[data-call="${call.dataset.call}"]`))) return;
  showTimes(card);
  arm(card);
  list.append(card);
  document.querySelector(".empty").hidden = true;
  announce(`A new call waits: ${card.querySelector("h2").textContent}`);
}

function clearEnded(shouldClear) {
  const cleared = [...list.querySelectorAll(".card.ended")].filter(shouldClear);
  if (!cleared.length) return;
  for (const card of cleared) card.remove();
  for (const card of list.children) arm(card);
  clearButton.classList.toggle("invisible", !list.querySelector(".card.ended"));
  document.querySelector(".empty").hidden = list.children.length > 0;
}

function clearIfUnnoticed() {
  const isOver = !waitingCalls(list).length && Date.now() - lastEnded > LINGER_MS;
  if (isInbox && (document.hidden || isOver)) clearEnded((card) => !hasUnsentText(card));
}

function showConnection(problem) {
  const line = document.querySelector(".connection");
  const text = problem ?? "Updates by itself";
  line.classList.toggle("lost", Boolean(problem));
  if (line.textContent !== text) line.textContent = text;
}

async function refresh() {
  const body = new URLSearchParams({ token: list.dataset.token });
  for (const call of waitingCalls(list)) body.append("id", call.dataset.call);
  const reply = await post(list.dataset.updates, body).catch(() => ({ error: {} }));
  if (!reply.endings) {
    const isSignedOut = reply.status === 401 || reply.status === 403;
    return showConnection(isSignedOut ? "Signed out. Reload the page." : "Offline. Trying again…");
  }
  showConnection(null);
  showEndings(reply.endings);
  clearIfUnnoticed();
  reply.cards.forEach(addCard);
  showWaiting(reply.waiting);
}

async function keepRefreshing() {
  for (;;) {
    await new Promise((wake) => {
      setTimeout(wake, document.hidden ? HIDDEN_POLL_MS : POLL_MS);
      document.onvisibilitychange = wake;
    });
    await refresh();
  }
}

list.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  const card = form.closest(".card");
  if (!event.submitter?.name || card.matches(".arriving, .ended, [aria-busy]")) return;
  const problem = card.querySelector(".problem");
  const body = new URLSearchParams(new FormData(form, event.submitter));
  card.setAttribute("aria-busy", "true");
  // The form's `action` property is its buttons, which have that name.
  const reply = await post(form.getAttribute("action"), body).catch(() => ({}));
  card.removeAttribute("aria-busy");
  if (reply.endings) {
    showEndings(reply.endings);
    showWaiting(reply.waiting);
  }
  if (reply.status === 200) {
    card.classList.toggle("answered-here", card.classList.contains("ended"));
    // It keeps its room, so that the next card stays where it is.
    problem.classList.add("invisible");
    if (card.classList.contains("ended")) card.querySelector(".ending").focus({ preventScroll: true });
    return;
  }
  problem.classList.remove("invisible");
  problem.hidden = false;
  if (reply.status !== 409) {
    problem.textContent = reply.error?.message ?? "The console did not reply, so your answer may not have arrived.";
  } else if (card.classList.contains("ended")) {
    problem.textContent = "This had ended before your answer arrived, so yours changed nothing.";
  } else {
    problem.textContent = "Some of these calls had ended already. Check the rest, and answer again.";
  }
});

list.addEventListener("change", (event) => showCount(event.target.closest(".card")));

clearButton?.addEventListener("click", () => {
  clearEnded(() => true);
  document.querySelector("main").focus({ preventScroll: true });
});

if (isInbox && waitingCalls(list).length) document.title = `(${document.querySelector(".badge").textContent}) ${pageTitle}`;
keepRefreshing();
