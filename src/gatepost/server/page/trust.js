// The folders that the user has decided on, what each would load or run, and the way to revoke.

import { get, post } from "./api.js";
import { byId, el, fillLater, pill, problem, prose } from "./dom.js";
import { confirmFirst, toast } from "./overlays.js";
import { shortened } from "./places.js";

export function showTrust() {
  fillLater(byId("trust-view"), async () => {
    const { folders } = await get("/v1/trust");
    const inOrder = ["trusted", "refused"].flatMap((state) => folders.filter((folder) => folder.state === state));
    return [
      el("div.toolbar", el("h1", "Trusted folders")),
      inOrder.map(folderView),
      el(inOrder.length ? "p.muted" : "p.empty", prose("To trust a folder, run `gatepost trust` in it.")),
    ];
  });
}

function folderView({ path, state, items, problem: trouble }) {
  const isTrusted = state === "trusted";
  return el(
    "section.card.group",
    el(
      "header",
      el("h2", el("code", shortened(path))),
      isTrusted ? pill("trusted", "allow") : pill("not trusted", "deny"),
      isTrusted && el("button.small.refuse", { onclick: () => revoke(path) }, "Revoke"),
    ),
    trouble && problem(trouble),
    isTrusted && !trouble && !items.length && el("p.event.line.muted", "It ships nothing to load or run."),
    items.map(itemView),
  );
}

function itemView({ kind, name, approved, content }) {
  const standing = approved === null ? null : approved ? pill("approved", "") : pill("new or changed", "confirm");
  return el(
    "details.event",
    el("summary", el("span.what", el("span.tool", kind), el("code", name)), standing),
    el("pre.report", { tabIndex: 0 }, content),
  );
}

function revoke(path) {
  confirmFirst({
    title: "Stop trusting this folder?",
    verb: "Revoke",
    body: [
      el("p", el("code", shortened(path))),
      el("p", prose("Agents at work there notice at their next call. `gatepost trust` in the folder trusts it again.")),
    ],
    async act() {
      await post("/v1/untrust", { project: path });
      toast("The folder is no longer trusted.");
      showTrust();
    },
  });
}
