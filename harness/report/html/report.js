// Draws the grid and the timelines. Data only ever becomes text nodes, never markup.
"use strict";

const PAGE_SIZE = 60;
const MARKS = {
  P: ["✓", "good", "PASS"],
  F: ["✕", "bad", "FAIL"],
  U: ["?", "warn", "UNCHECKED"],
  "-": ["·", "faint", "not scored"],
};
const FILTERS = ["variant", "problem", "result", "warning"];
const FALSE_DONES = ["false_done", "visible", "hidden"];
const SHORT_LINE = 60;
const byId = (id) => document.getElementById(id);
const { problems, trials, labels, resume } = JSON.parse(byId("index-data").textContent);
let pool;

// The address holds all that was chosen, so that Back, a reload and a shared link show the same.
const state = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
function address(changes) {
  const kept = Object.entries({ ...state(), open: "", ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(kept)}`;
}
const trialAddress = (trial, gate) => address({ trial: trial.name, level: gate?.level, gate: gate?.id });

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
const steered = (trial) => trial.result.includes("steered") && span("tag", "steered");
const label = (key, value) => labels[key]?.[value] ?? value;

// One heading for each stretch of gates that share a label.
function spanning(gates, heading) {
  const cells = [];
  gates.forEach((gate, place) => {
    const last = gates[place - 1];
    if (last && last.level === gate.level && heading(last) === heading(gate)) cells.at(-1).colSpan += 1;
    else cells.push(make("th", { colSpan: 1 }, heading(gate)));
  });
  return make("tr", {}, make("td"), make("td"), cells);
}

function gridRow(trial, current) {
  const [status, aside, tone] = trial.status;
  const gates = problems[trial.problem[0]];
  const marks = gates.map((gate, place) => {
    const [sign, style, word] = MARKS[trial.marks[place]];
    const className = `mark ${style}${place && gates[place - 1].level !== gate.level ? " divide" : ""}`;
    const title = `${gate.id} (${gate.level}): ${word}`;
    const link = word === "FAIL" && make("a", { href: trialAddress(trial, gate), ariaLabel: title }, sign);
    return make("td", { className, title }, link || sign);
  });
  const link = make("a", { href: trialAddress(trial) }, trial.name);
  const result = make("td", { className: tone, title: aside }, status, steered(trial));
  const className = trial === current ? "current" : "";
  return make("tr", { className }, make("td", {}, link, scripted(trial)), result, marks);
}

// Gates have headings only where every row is of the same problem.
function drawGrid(chosen, current) {
  const alike = new Set(chosen.map((trial) => trial.problem[0])).size === 1;
  const gates = alike ? problems[chosen[0].problem[0]] : [];
  const names = gates.map((g) => make("th", { className: "gate", title: g.title }, g.id.split("/").at(-1)));
  const head = [
    alike && spanning(gates, (gate) => gate.level),
    alike && spanning(gates, (gate) => gate.id.split("/")[0]),
    make("tr", {}, make("th", {}, "Trial"), make("th", {}, "Result"), names),
  ];
  const shown = Math.max(Number(state().shown) || PAGE_SIZE, chosen.indexOf(current) + 1);
  const rows = chosen.slice(0, shown).map((trial) => gridRow(trial, current));
  byId("grid-table").replaceChildren(make("thead", {}, head), make("tbody", {}, rows));
  byId("grid-count").textContent = `Trials shown: ${rows.length} of ${chosen.length}`;
  Object.assign(byId("more"), { hidden: rows.length === chosen.length, value: rows.length * 4 });
}

// Its content is built when it is first opened.
function folded(summary, build, open = false) {
  const details = make("details", { open }, make("summary", {}, summary));
  const fill = () => details.append(make("div", {}, build()));
  if (open) fill();
  else details.addEventListener("toggle", fill, { once: true });
  return details;
}

// A hunk's header counts its lines, which is how "--- comment" is known to be a removed one.
function diffLines(text) {
  let [removed, added] = [0, 0];
  return text.split(/(?<=\n)/).map((line) => {
    const hunk = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/.exec(line);
    if (hunk || line.startsWith("diff ")) {
      [removed, added] = hunk ? [Number(hunk[1] ?? 1), Number(hunk[2] ?? 1)] : [0, 0];
      return span("hunk", line);
    }
    if (removed <= 0 && added <= 0) return span(/^(\+\+\+|---) /.test(line) ? "hunk" : "", line);
    removed -= " -".includes(line[0]);
    added -= " +".includes(line[0]);
    return span({ "+": "added", "-": "removed" }[line[0]] ?? "", line);
  });
}

// Marks the part in which a long line differs from the one that takes its place.
function markChange(removed, added) {
  const [old, now] = [removed, added].map((line) => [...line.textContent]);
  const shorter = Math.min(old.length, now.length);
  let [start, rest] = [1, 0];
  while (start < shorter && old[start] === now[start]) start += 1;
  while (start + rest < shorter && old.at(-1 - rest) === now.at(-1 - rest)) rest += 1;
  if (start + rest < SHORT_LINE) return;
  for (const [line, letters] of [[removed, old], [added, now]]) {
    const part = (from, to) => letters.slice(from, to).join("");
    const end = letters.length - rest;
    line.replaceChildren(part(0, start), make("mark", {}, part(start, end)), part(end));
  }
}

// A finding's lines have no headers: each that went or came starts with its sign and a space.
const evidenceLines = (text) => text.split(/(?<=\n)/).map((line) => span({ "+ ": "added", "- ": "removed" }[line.slice(0, 2)] ?? "", line));

function marked(lines) {
  let waiting = [];
  for (const line of lines) {
    if (line.className === "removed") waiting.push(line);
    else if (line.className === "added" && waiting.length) markChange(waiting.shift(), line);
    else if (!line.textContent.startsWith("\\")) waiting = [];
  }
  return lines;
}

function check([verdict, command, ids, origin, expect, reason, stdout, stderr], open) {
  const about = [ids, origin === "plan" ? "" : origin].filter(Boolean).join(", ");
  const summary = [span(MARKS[verdict[0]][1], verdict), " ", small(about), " ", make("code", {}, command)];
  const fields = Object.entries({ Command: command, Expected: expect, Why: reason, stdout, stderr });
  const build = () => fields.flatMap(([label, content]) => (content ? [small(label), make("pre", {}, content)] : []));
  return folded(summary, build, open);
}

// `wanted` names the last results of a phase, and perhaps one of its gates, whose failed check is to be open.
function part([kind, label, ...rest], wanted) {
  if (kind === "text") return folded(label, () => make("pre", {}, rest[0]));
  if (kind === "diff") return folded(label, () => make("pre", {}, marked(diffLines(rest[0]))));
  const [tone, notes, places, name] = rest;
  const open = name === wanted?.name;
  const build = () => {
    const failuresFirst = places.map(piece).sort((a, b) => (a[0] === "PASS") - (b[0] === "PASS"));
    const counts = ([verdict, , ids]) => verdict === "FAIL" && (!wanted.gate || ids.split(", ").includes(wanted.gate));
    const first = open && failuresFirst.find(counts);
    return [notes && make("pre", {}, notes), ...failuresFirst.map((one) => check(one, one === first))];
  };
  return folded(span(tone, label), build, open);
}

function event([time, title, remark, tone, parts], wanted) {
  const heading = make("b", { className: tone }, title);
  const folds = parts.map((place) => part(piece(place), wanted));
  return make("li", {}, make("time", {}, time), make("div", { className: "event" }, heading, " ", small(remark), folds));
}

function wantedFailure(events) {
  const { level, gate } = state();
  const cut = gate?.lastIndexOf("/");
  if (gate) return { name: `${level} ${gate.slice(0, cut)}`, gate: gate.slice(cut + 1) };
  const last = (events.at(-1)?.[4] ?? []).map(piece);
  const failed = last.find(([kind, , tone]) => kind === "checks" && tone === "bad");
  return failed && { name: failed[5] };
}

const notice = ([title, tone, text]) => make("li", {}, make("b", { className: tone }, title), make("div", { className: "words" }, text));

function finding([treatment, tone, name, place, message, tests, lines, output]) {
  const named = tests.map((test) => make("li", {}, piece(test)[0]));
  return make(
    "li",
    { className: "finding" },
    [make("b", { className: tone }, treatment), " ", place && make("code", {}, place), " ", small(name)],
    make("div", { className: "words" }, message),
    named.length > 0 && make("ul", { className: "tests" }, named),
    lines && make("pre", {}, marked(evidenceLines(lines))),
    output && folded("What it printed", () => make("pre", {}, output)),
  );
}

function trialView(trial) {
  const [status, aside, tone] = trial.status;
  const facts = piece(trial.facts).flatMap((label, place, all) =>
    place % 2 ? [] : make("div", {}, small(label), make("b", {}, all[place + 1])),
  );
  const events = piece(trial.timeline)[0].map(piece);
  const wanted = wantedFailure(events);
  const items = events.map((one) => event(one, one === events.at(-1) ? wanted : undefined));
  const cut = "Long texts are shortened to keep this page small. The trial's journal.jsonl has them whole.";
  return make(
    "div",
    {},
    make("h3", { tabIndex: -1 }, trial.name, scripted(trial), ": ", span(tone, status), " ", aside !== "steered" && small(aside), steered(trial)),
    trial.unfinished && make("p", {}, "Carry on with ", make("code", {}, resume), "."),
    make("div", { className: "facts" }, facts),
    make("ul", { className: "notices" }, trial.notices.map(piece).map(notice), trial.findings.map(piece).map(finding)),
    trial.shortened && make("p", { className: "faint" }, cut),
    items.length ? make("ol", { className: "events" }, items) : make("p", {}, "It has not started."),
  );
}

const matching = () => trials.filter((trial) => FILTERS.every((key) => !state()[key] || trial[key].includes(state()[key])));

// Stays in view beside a timeline, and leads through the trials that a link or the filters have chosen.
function drawChosen(chosen, trial) {
  const place = chosen.indexOf(trial);
  byId("chosen").hidden = place < 0 || chosen.length < 2;
  const step = (by, word) => {
    const other = chosen[place + by];
    return other ? make("a", { href: trialAddress(other) }, word) : span("faint", word);
  };
  const choices = FILTERS.filter((key) => state()[key]).map((key) => label(key, state()[key]));
  const what = span("what", make("b", {}, trial?.name), " ", small(choices.join(" · ")));
  const list = make("a", { href: "#grid", onclick: goToSection }, `List all ${chosen.length}`);
  const position = span("", `${place + 1} of ${chosen.length}`);
  byId("chosen").replaceChildren(what, step(-1, "‹ Previous"), position, step(1, "Next ›"), list);
}

// A gate or a false DONE is shown at the check that failed, and any other trial from its start.
function goToTrial() {
  const wantsFailure = state().gate || FALSE_DONES.includes(state().result);
  const failure = wantsFailure && [...document.querySelectorAll("#trial-view details[open] > summary")].at(-1);
  (failure || byId("trial-view").querySelector("[tabindex]")).focus({ preventScroll: true });
  (failure || byId("timeline")).scrollIntoView();
}

// Going to a section must not drop what was chosen.
function goToSection(click) {
  if (!click.target.hash) return;
  click.preventDefault();
  const section = byId(click.target.hash.slice(1));
  Object.assign(section, { tabIndex: -1 }).focus({ preventScroll: true });
  section.scrollIntoView();
}

function draw({ move }) {
  const chosen = matching();
  if (state().open) {
    const unsolved = state().problem && chosen.find((trial) => trial.result.includes("unsolved"));
    history.replaceState(null, "", address({ trial: (unsolved || chosen[0])?.name }));
  }
  const name = state().trial;
  const trial = name ? trials.find((one) => one.name === name) : trials.length === 1 && trials[0];
  for (const key of FILTERS) byId(key).value = state()[key] ?? "";
  drawGrid(chosen, trial);
  drawChosen(chosen, trial);
  const nothing = name ? `This run has no trial named ${name}.` : "Choose a trial in the grid.";
  byId("trial-view").replaceChildren(trial ? trialView(trial) : make("p", { tabIndex: -1 }, nothing));
  if (move && name) goToTrial();
}

// A phone shows no scroll bar, so a table that is wider than the screen says so.
function hintAtMore(box) {
  const hint = make("p", { className: "hint faint", hidden: true }, "Scroll sideways for more columns →");
  box.before(hint);
  const observer = new ResizeObserver(() => {
    requestAnimationFrame(() => (hint.hidden = box.scrollWidth <= box.clientWidth + 1));
  });
  for (const element of [box, box.firstElementChild]) observer.observe(element);
}

function choose(changes) {
  history.pushState(null, "", address(changes));
  draw({ move: false });
}

for (const key of FILTERS) {
  const values = [...new Set(trials.flatMap((trial) => trial[key]))];
  const place = (value) => (key === "result" ? -Object.hasOwn(labels.result, value) : +value.startsWith("protocol: "));
  for (const value of values.sort((a, b) => place(a) - place(b))) {
    byId(key).append(make("option", { value }, label(key, value)));
  }
  byId(key).hidden = values.length < (key === "warning" ? 1 : 2);
  byId(key).addEventListener("change", ({ target }) => {
    const stays = !target.value || trials.find((one) => one.name === state().trial)?.[key].includes(target.value);
    choose({ [key]: target.value, ...(stays ? {} : { trial: "", level: "", gate: "" }) });
  });
}
byId("more").addEventListener("click", ({ target }) => {
  const rows = () => document.querySelectorAll("#grid-table tbody tr");
  const before = rows().length;
  choose({ shown: target.value });
  rows()[before].querySelector("a").focus();
});
// A link to the trial that is already open changes no address, but should still lead there.
byId("grid-table").addEventListener("click", ({ target }) => target.hash === location.hash && draw({ move: true }));
document.querySelector("nav").addEventListener("click", goToSection);
document.querySelectorAll(".scroll").forEach(hintAtMore);
addEventListener("hashchange", () => draw({ move: true }));
draw({ move: true });
