// The list of all trials, and one trial in full. Text enters the page only as text nodes.

const byId = (id) => document.getElementById(id);
const dialog = byId("trial");
const FIRST_ROWS = 15;
let rowsWanted = FIRST_ROWS;
let embedded;
let detailOf = async (id) => (embedded ??= JSON.parse(byId("details").textContent))[id];

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

const trialLink = (id, text) => Object.assign(make("a", "", text), { href: `#trial-${id}` });
const badge = (trial) => make("span", `badge ${trial.role}`, trial.verdict);
const asked = () => Number(/^#trial-(\d+)$/.exec(location.hash)?.[1]);

function visit(id) {
  location.hash = `trial-${id}`;
}

function listTrials() {
  shown.trials.forEach((trial) => listed.set(trial.id, trial));
  const words = byId("find").value.toLowerCase().split(/\s+/);
  const matches = (trial) => (word) => word === `${trial.id}` || `${trial.idea} ${trial.verdict}`.toLowerCase().includes(word);
  const found = shown.trials.filter((trial) => words.every(matches(trial))).reverse();
  const rows = found.slice(0, rowsWanted).map((trial) => make(
    "tr", "", make("td", "figure", trialLink(trial.id, trial.id)), make("td", "prose", trial.idea),
    make("td", "", badge(trial)), make("td", "figure", trial.score),
  ));
  byId("all").hidden = !shown.trials.length;
  byId("all-metric").textContent = shown.metric;
  byId("all-rows").replaceChildren(...rows);
  byId("all-count").textContent = `${rows.length} of ${found.length.toLocaleString("en")}, the latest first.`;
  byId("more").hidden = rows.length === found.length;
}

function facts(detail) {
  const pair = (name, ...value) => [make("dt", "", name), make("dd", "", ...value)];
  return make(
    "dl", "",
    ...Object.entries(detail.facts).flatMap(([name, text]) => pair(name, text)),
    ...Object.entries(detail.related).flatMap(([name, ids]) => pair(name, ...ids.map((id) => trialLink(id, `trial ${id}`)))),
  );
}

function runsTable(runs) {
  const holder = byId("runs").content.firstElementChild.cloneNode(true);
  const cell = (text, at, run) => make("td", at === run.length - 1 && text ? "prose" : "", text);
  holder.querySelector("tbody").append(...runs.map((run) => make("tr", "", ...run.map(cell))));
  holder.querySelector("th:last-child").hidden = !runs.some((run) => run.at(-1));
  return holder;
}

function diffLine(line) {
  const kind = /^(diff |index |@@|--- |\+\+\+ )/.test(line) ? "place" : { "+": "added", "-": "removed" }[line[0]];
  return make("span", kind, line);
}

function attachment({ title, body, kind }) {
  const lines = kind === "diff" ? body.trimEnd().split("\n").map(diffLine) : [make("span", "", body)];
  const details = make("details", "", make("summary", "", title), make("pre", "", ...lines));
  return Object.assign(details, { open: kind !== "call" });
}

async function showTrial() {
  const id = asked();
  const trial = listed.get(id);
  if (!trial) return dialog.close();
  const detail = await detailOf(id);
  if (id !== asked() || !detail) return;
  byId("trial-title").replaceChildren(`Trial ${id}`, badge(trial), make("span", "lead", trial.score));
  byId("trial-body").replaceChildren(
    make("p", "idea", detail.idea), facts(detail), ...(detail.runs.length ? [runsTable(detail.runs)] : []),
    make("p", "note", detail.missing), ...detail.texts.map(attachment),
  );
  byId("previous").disabled = !neighbour(-1);
  byId("next").disabled = !neighbour(1);
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

const neighbour = (step) => shown.trials[shown.trials.findIndex((trial) => trial.id === asked()) + step];

byId("previous").addEventListener("click", () => visit(neighbour(-1).id));
byId("next").addEventListener("click", () => visit(neighbour(1).id));
byId("close").addEventListener("click", () => dialog.close());
byId("find").addEventListener("input", () => {
  rowsWanted = FIRST_ROWS;
  listTrials();
});
byId("more").addEventListener("click", () => {
  rowsWanted += 100;
  listTrials();
});
dialog.addEventListener("click", (event) => {
  if (event.target === dialog && event.clientX < dialog.getBoundingClientRect().left) dialog.close();
});
dialog.addEventListener("close", () => {
  if (!dialog.open && asked() >= 0) history.replaceState(null, "", location.href.split("#")[0]);
});
// A whole row opens its trial, unless the reader is selecting its text.
document.addEventListener("click", ({ target }) => {
  if (!target.closest("a") && getSelection().isCollapsed) target.closest("tbody tr")?.querySelector("a")?.click();
});
addEventListener("hashchange", showTrial);
listTrials();
queueMicrotask(showTrial);
