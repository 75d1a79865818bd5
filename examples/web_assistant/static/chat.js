// Strangers can steer what a model or a summary says. So all of it is shown with textContent, and never as HTML.

const POLL_MS = 1500;

const messages = document.querySelector("#messages");
const waiting = document.querySelector("#waiting");
const problem = document.querySelector("#problem");
const composer = document.querySelector("#composer");
const sendButton = composer.querySelector("button");
let shownMessages, shownCalls;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function request(path, options) {
  const response = await fetch(path, options);
  if (response.redirected || response.status === 401) location.assign("/sign-in");
  if (!response.ok) throw new Error(`${path} gave the status ${response.status}.`);
  return response;
}

// The pieces of a streamed answer share an id.
function addMessage({ id, role, text }) {
  if (!text) return;
  if (messages.lastElementChild?.id !== id) messages.append(element("p", { id, className: role }));
  messages.lastElementChild.textContent += text;
  messages.scrollTop = messages.scrollHeight;
}

// Approving is left to the console, which shows the exact arguments and where they came from.
function callItem(call) {
  const [consent] = call.consent_links;
  const link = consent
    ? { href: consent.url, textContent: "Connect" }
    : { href: `/claw/approvals/${call.id}`, textContent: "Review" };
  const summary = element("span", { textContent: call.summary });
  return element("li", {}, summary, element("a", { className: "button primary", ...link }));
}

// A resumed run and the job go on in the background, so the page asks what is new.
async function refresh() {
  const paths = ["/messages", "/claw/api/approvals"];
  const [history, calls] = await Promise.all(paths.map(async (path) => (await request(path)).text()));
  if (sendButton.disabled) return; // An answer is streaming in.
  if (history !== shownMessages) {
    messages.replaceChildren();
    JSON.parse(history).forEach(addMessage);
  }
  if (calls !== shownCalls) waiting.replaceChildren(...JSON.parse(calls).approvals.map(callItem));
  [shownMessages, shownCalls] = [history, calls];
}

async function streamAnswer(text) {
  const response = await request("/messages", { method: "POST", body: new URLSearchParams({ text }) });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop();
    for (const line of lines) addMessage(JSON.parse(line));
  }
}

composer.addEventListener("submit", async (event) => {
  event.preventDefault();
  const text = composer.elements.text.value;
  composer.reset();
  problem.textContent = "";
  sendButton.disabled = true;
  addMessage({ id: `sent-${Date.now()}`, role: "user", text });
  await streamAnswer(text).catch(() => (problem.textContent = "The answer broke off. Please try again."));
  sendButton.disabled = false;
});

for (;;) {
  await refresh().catch(console.warn);
  await new Promise((wake) => setTimeout(wake, POLL_MS));
}
