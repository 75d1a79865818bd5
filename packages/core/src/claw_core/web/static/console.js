// What every page has: times in the viewer's own terms, and buttons that open a panel.
"use strict";

const TIME_UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];
const relativeFormat = new Intl.RelativeTimeFormat("en");

function relativeTime(date) {
  const seconds = (date - Date.now()) / 1000;
  for (const [unit, length] of TIME_UNITS) {
    if (Math.abs(seconds) >= length) return relativeFormat.format(Math.round(seconds / length), unit);
  }
  return seconds > 5 ? "in under a minute" : "just now";
}

function showTimes(root) {
  let previousDay = new Date().toDateString();
  for (const element of root.querySelectorAll("time")) {
    const date = new Date(element.dateTime);
    element.title = date.toLocaleString();
    if (element.dataset.style !== "clock") {
      element.textContent = relativeTime(date);
      continue;
    }
    element.textContent = date.toLocaleTimeString([], { hourCycle: "h23" });
    if (date.toDateString() !== previousDay) {
      element.dataset.day = date.toLocaleDateString([], { month: "short", day: "numeric" });
      previousDay = date.toDateString();
    }
  }
}

function setPanel(toggle, isOpen) {
  const panel = document.getElementById(toggle.getAttribute("aria-controls"));
  toggle.setAttribute("aria-expanded", isOpen);
  panel.classList.toggle("open", isOpen);
  if (!isOpen) return;
  // Never a button: a key that is held down would press it.
  panel.tabIndex = -1;
  (panel.querySelector(".field textarea") ?? panel).focus();
}

document.addEventListener("click", (event) => {
  const toggle = event.target.closest("button[aria-controls]");
  if (toggle) {
    const wasOpen = toggle.getAttribute("aria-expanded") === "true";
    for (const other of toggle.parentElement.querySelectorAll("[aria-expanded=true]")) setPanel(other, false);
    setPanel(toggle, !wasOpen);
  }
});

document.addEventListener("keydown", (event) => {
  const panel = event.target.closest(".panel.open");
  if (!panel || event.isComposing) return;
  if (event.key === "Escape") {
    const toggle = document.querySelector(`[aria-controls="${panel.id}"]`);
    setPanel(toggle, false);
    toggle.focus();
  } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.matches("textarea")) {
    panel.querySelector(".choices button").click();
  }
});

showTimes(document);
setInterval(() => showTimes(document), 30000);
