// Keeps the list of waiting questions in step with the server, and works it from the keyboard.

import { get } from "./api.js";
import { cardView } from "./card.js";
import { byId, fill, prose } from "./dom.js";

// A key or click meant for one question must not land on the next, so yes is off briefly after the list moves.
const SETTLING_MILLISECONDS = 600;
const RETRY_MILLISECONDS = 2000;
const list = byId("cards");
const cards = new Map();

export async function watchApprovals() {
  setInterval(showTimeLeft, 1000);
  for (let after = ""; ; ) {
    try {
      const { revision, waiting } = await get("/v1/approvals", { after });
      after = revision;
      byId("offline").hidden = true;
      show(waiting);
    } catch (error) {
      after = "";
      fill(byId("offline"), prose(error.message)).hidden = false;
      show([]);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
    }
  }
}

/** Cards that stay are left as they are, with whatever has been typed into them. */
function show(waiting) {
  const gone = [...cards].filter(([id]) => !waiting.some((question) => question.id === id));
  for (const [id, card] of gone) {
    card.remove();
    cards.delete(id);
  }
  if (gone.length) cards.forEach(settle);
  for (const question of waiting.filter(({ id }) => !cards.has(id))) {
    const card = cardView(question);
    card.addEventListener("focusin", () => select(card));
    cards.set(question.id, card);
    list.append(card);
    settle(card);
  }
  if (!selected()) select(list.firstElementChild);
  showTimeLeft();
  byId("quiet").hidden = cards.size > 0 || !byId("offline").hidden;
  fill(byId("count"), cards.size).hidden = !cards.size;
  document.title = cards.size ? `(${cards.size}) Waiting for you · Gatepost` : "Gatepost";
}

function settle(card) {
  const disable = (disabled) => card.querySelectorAll(".yes").forEach((button) => (button.disabled = disabled));
  disable(true);
  clearTimeout(card.settling);
  card.settling = setTimeout(disable, SETTLING_MILLISECONDS, false);
}

const selected = () => list.querySelector(".selected");

function select(card) {
  selected()?.classList.remove("selected");
  card?.classList.add("selected");
}

function showTimeLeft() {
  for (const label of list.querySelectorAll("[data-deadline]")) {
    const seconds = Math.max(0, Math.round((label.dataset.deadline - Date.now()) / 1000));
    label.textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")} left`;
    label.classList.toggle("soon", seconds < 20);
  }
}

/** Whether the key meant something. One that would answer a card that is out of sight only brings it into sight. */
export function pressOnApprovals(key) {
  const card = selected();
  const neighbour = { j: card?.nextElementSibling, k: card?.previousElementSibling }[key];
  const control = [...(card?.querySelectorAll("[data-key]") ?? [])].find((each) => each.dataset.key === key);
  if (neighbour) neighbour.focus();
  else if (control && !isInSight(card)) card.scrollIntoView();
  else if (control?.matches("button")) control.click();
  else control?.focus();
  return Boolean(neighbour || control);
}

function isInSight(card) {
  const { top, bottom } = card.getBoundingClientRect();
  return top < innerHeight - 100 && bottom > 150;
}
