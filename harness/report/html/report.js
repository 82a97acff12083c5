// Draws the grid and the timelines. Data only ever becomes text nodes, never markup.
"use strict";

const PAGE_SIZE = 60;
const MARKS = {
  P: ["✓", "good", "PASS"],
  F: ["✕", "bad", "FAIL"],
  U: ["?", "warn", "UNCHECKED"],
  "-": ["·", "faint", "not scored"],
};
const byId = (id) => document.getElementById(id);
const { gates, trials } = JSON.parse(byId("index-data").textContent);
let pool;
let shown = PAGE_SIZE;

function piece(place) {
  pool ??= JSON.parse(byId("pool-data").textContent);
  return pool[place];
}

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

const span = (className, ...children) => make("span", { className }, ...children);
const small = (content) => content && make("small", {}, content);
const scripted = (trial) => small(trial.scripted ? " scripted" : "");

// One heading for each stretch of gates that share a label.
function spanning(label) {
  const cells = [];
  gates.forEach((gate, place) => {
    const last = gates[place - 1];
    if (last && last.level === gate.level && label(last) === label(gate)) cells.at(-1).colSpan += 1;
    else cells.push(make("th", { colSpan: 1 }, label(gate)));
  });
  return make("tr", {}, make("td"), make("td"), cells);
}

function gridRow(trial) {
  const [status, aside, tone] = trial.status;
  const marks = gates.map((gate, place) => {
    const [sign, style, word] = MARKS[trial.marks[place]];
    const className = `mark ${style}${place && gates[place - 1].level !== gate.level ? " divide" : ""}`;
    return make("td", { className, title: `${gate.id} (${gate.level}): ${word}` }, sign);
  });
  const link = make("a", { href: `#trial=${encodeURIComponent(trial.name)}` }, trial.name);
  const result = make("td", { className: tone, title: aside }, status);
  return make("tr", {}, make("td", {}, link, scripted(trial)), result, marks);
}

function drawGrid() {
  const variant = byId("variant-filter").value;
  const falseOnly = byId("false-filter").checked;
  const chosen = trials.filter((t) => (!variant || t.variant === variant) && (!falseOnly || t.falseDone));
  const names = gates.map((g) => make("th", { className: "gate", title: g.title }, g.id.split("/").at(-1)));
  const head = [
    spanning((gate) => gate.level),
    spanning((gate) => gate.id.split("/")[0]),
    make("tr", {}, make("th", {}, "Trial"), make("th", {}, "Result"), names),
  ];
  const rows = chosen.slice(0, shown).map(gridRow);
  byId("grid-table").replaceChildren(make("thead", {}, head), make("tbody", {}, rows));
  byId("grid-count").textContent = `Trials shown: ${rows.length} of ${chosen.length}`;
  byId("more").hidden = rows.length === chosen.length;
}

// Its content is built when it is first opened.
function folded(summary, build) {
  const details = make("details", {}, make("summary", {}, summary));
  details.addEventListener("toggle", () => details.append(make("div", {}, build())), { once: true });
  return details;
}

function diffLine(line) {
  if (/^(diff |@@|\+\+\+ |--- )/.test(line)) return span("hunk", line);
  return span({ "+": "added", "-": "removed" }[line[0]] ?? "", line);
}

function check([verdict, command, ids, origin, expect, reason, stdout, stderr]) {
  const about = [ids, origin === "plan" ? "" : origin].filter(Boolean).join(", ");
  const summary = [span(MARKS[verdict[0]][1], verdict), " ", small(about), " ", make("code", {}, command)];
  return folded(summary, () =>
    Object.entries({ Command: command, Expected: expect, Why: reason, stdout, stderr })
      .filter(([, content]) => content)
      .flatMap(([label, content]) => [small(label), make("pre", {}, content)]),
  );
}

function part([kind, label, ...rest]) {
  if (kind === "text") return folded(label, () => make("pre", {}, rest[0]));
  if (kind === "diff") return folded(label, () => make("pre", {}, rest[0].split(/(?<=\n)/).map(diffLine)));
  const [tone, notes, places] = rest;
  return folded(span(tone, label), () => {
    const failuresFirst = places.map(piece).sort((a, b) => (a[0] === "PASS") - (b[0] === "PASS"));
    return [notes && make("pre", {}, notes), ...failuresFirst.map(check)];
  });
}

function event([time, title, remark, tone, parts]) {
  const heading = make("b", { className: tone }, title);
  const body = make("div", { className: "event" }, heading, " ", small(remark), parts.map(piece).map(part));
  return make("li", {}, make("time", {}, time), body);
}

function drawTrial(trial) {
  const [status, aside, tone] = trial.status;
  const facts = piece(trial.facts).flatMap((label, place, all) =>
    place % 2 ? [] : make("div", {}, small(label), make("b", {}, all[place + 1])),
  );
  const events = piece(trial.timeline)[0].map(piece).map(event);
  const cut = "Long texts are shortened to keep this page small. The trial's journal.jsonl has them whole.";
  const view = make(
    "div",
    {},
    make("h3", {}, trial.name, scripted(trial), ": ", span(tone, status), " ", small(aside)),
    make("div", { className: "facts" }, facts),
    trial.shortened && make("p", { className: "faint" }, cut),
    events.length ? make("ol", { className: "events" }, events) : make("p", {}, "It has not started."),
  );
  byId("trial-view").replaceChildren(view);
}

function followLink() {
  const name = new URLSearchParams(location.hash.slice(1)).get("trial");
  const trial = trials.find((candidate) => candidate.name === name);
  if (!trial) return;
  drawTrial(trial);
  byId("timeline").scrollIntoView();
}

for (const id of ["variant-filter", "false-filter"]) byId(id).addEventListener("change", drawGrid);
byId("more").addEventListener("click", () => {
  shown *= 4;
  drawGrid();
});
// A link to the trial that is already open changes no hash, but should still lead there.
byId("grid-table").addEventListener("click", ({ target }) => target.hash === location.hash && followLink());
addEventListener("hashchange", followLink);
drawGrid();
if (trials.length === 1) drawTrial(trials[0]);
followLink();
