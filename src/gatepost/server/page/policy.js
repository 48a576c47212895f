// The policy in force: the mode, the runner's health, the rules by layer, the guards, and which keys are set.

import { get } from "./api.js";
import { byId, el, fill, fillLater, pill, plural, problem, prose } from "./dom.js";
import { project, shortened } from "./places.js";

const MODES = {
  plan: "Nothing may change, and what would ask is denied.",
  safe: "Only file reads run unasked. Standing allow rules are ignored.",
  default: "Reads and allowed commands run. Edits and the rest ask.",
  "accept-edits": "Edits in the project run too. Other commands ask.",
  full: "Everything runs unasked, except what a guard flags.",
  bypass: "Even what a guard flags runs unasked. Only doubts ask.",
};
const LOOSE_MODES = ["full", "bypass"];
const VERDICTS = ["deny", "ask", "allow"];
const OPEN_UP_TO = 15;

const modeTone = (mode) => (LOOSE_MODES.includes(mode) ? "warning" : "");

/** Also keeps the mode in the page's header up to date. */
export async function loadPolicy() {
  const badge = byId("mode");
  const show = (text, tone) => Object.assign(fill(badge, text), { hidden: false }).setAttribute("data-tone", tone);
  try {
    const policy = await get("/v1/policy", { project: project() });
    show(policy.mode, modeTone(policy.mode));
    return policy;
  } catch (error) {
    show("no policy", "deny");
    throw error;
  }
}

export function showPolicy() {
  fillLater(byId("policy-view"), async () => {
    const policy = await loadPolicy();
    return [
      el("div.toolbar", el("h1", "Policy")),
      !policy.trusted && problem("This folder is not trusted. Look it over with `gatepost trust`."),
      policy.warnings.map((warning) => el("p.caution", prose(warning))),
      el("div.tiles", modeTile(policy), runnerTile(policy), profileTile(policy)),
      el("h2.section", "Rules, from the highest layer down"),
      policy.documents.map((document) => documentView(document, policy)),
      !policy.documents.length && el("p.card.muted", prose("No rule is written yet. `gatepost init` makes a start.")),
      el("h2.section", "Guards"),
      el("ul.card.columns", Object.entries(policy.guards).map(guardView)),
      el("h2.section", "Keys"),
      keysView(),
    ];
  });
}

const guardView = ([key, grade]) => el("li", el("code", key), pill(grade));

const tile = (name, value, about) => el("div.card.tile", el("h2", name), el("p.value", value), about);

function modeTile({ mode, unattended }) {
  const element = tile("Mode", mode, el("p", MODES[mode], unattended && " Unattended: every ask is denied."));
  element.dataset.tone = modeTone(mode);
  return element;
}

function profileTile({ profile, airgap }) {
  return tile("Profile", profile, el("p", airgap ? "The air gap is on." : "The air gap is off."));
}

function runnerTile({ runner }) {
  const health = el("div", el("p", "Trying it…"));
  fillLater(health, async () => {
    const { works, message } = await get("/v1/runner", { project: project() });
    return works ? el("p", prose(message)) : problem(message);
  });
  return tile("Runner", runner, health);
}

function documentView({ layer, source, rules, only_tightens }, policy) {
  const allowsAreOff = only_tightens || policy.mode === "safe" || (policy.only_managed_allows && layer !== "managed");
  const ruleView = ({ verdict, rule, line, reason }) => {
    const isOff = allowsAreOff && verdict === "allow";
    const note = isOff ? "not in force" : reason;
    const place = line && el("span.line-number", `line ${line}`);
    return el(isOff ? "li.off" : "li", pill(verdict), el("code", rule), el("span.muted", note), place);
  };
  const inOrder = VERDICTS.flatMap((verdict) => rules.filter((rule) => rule.verdict === verdict));
  const count = el("span.muted", plural(rules.length, "rule"));
  return el(
    "details.card.listing",
    { open: rules.length <= OPEN_UP_TO },
    el("summary", el("strong", layer), el("span.what", shortened(source)), count),
    el("ul.rules", inOrder.map(ruleView)),
  );
}

function keysView() {
  const view = el("div");
  const keyView = ({ name, set }) => el("li", el("code", name), set ? pill("set", "allow") : pill("not set", ""));
  get("/v1/keys").then(
    ({ keys }) => fill(view, el("ul.card.columns", keys.map(keyView))),
    (error) => fill(view, el("p.card.muted", prose(error.message))),
  );
  return view;
}
