// Which lines of the asked files run, from V8's own coverage and the source maps of what V8 was given.
const { readFileSync } = require("fs");
const { SourceMap } = require("module");
const { basename, dirname, resolve } = require("path");
const { Report, withPreload } = require("./session.cjs");
const { before, pathOf } = require("./spying.cjs");

const SCRIPT = /\.[cm]?[jt]sx?$/;
// What Jest and Vitest put in front of a module, on its first line.
const WRAPPER = /^(\(\{"Object\.<anonymous>":function\([^)]*\)\{|'use strict';async \([^)]*\)=>\{\{)/;
const PART_OF_AN_EXPRESSION = /^\s*(\?|:|\|\||&&)/;

exports.announce = (report) => {
  const files = report.lines.filter((file) => SCRIPT.test(file) && read(file) !== undefined);
  report.write({ measurable: Object.fromEntries(files.map((file) => [file, []])) });
};

// In every process and thread of a measured run.
exports.start = (path) => {
  const report = new Report(path);
  if (!report.lines.some((file) => SCRIPT.test(file))) return;
  if (/\/(npm|npx|pnpm|yarn|tsc)(-cli)?(\.c?js)?$/.test(process.argv[1])) return;
  const meter = new Meter(report);
  process.on("exit", () => meter.flush());
  flushWhenAFileEnds(meter);
  reachChildren();
};

class Meter {
  constructor(report) {
    this.report = report;
    this.asked = new Set(report.lines);
    this.scripts = new Map(); // those that hold an asked file, by id
    this.known = new Map(); // all of the project, by address and text
    this.pending = new Set();
    this.inspector = new (require("inspector").Session)();
    this.inspector.connect();
    this.inspector.on("Debugger.scriptParsed", ({ params }) => this.careful(() => this.parsed(params)));
    this.ask("Profiler.enable");
    this.ask("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
    this.ask("Debugger.enable");
    this.ask("Debugger.setSkipAllPauses", { skip: true });
  }

  // Within a thread the answer comes at once.
  ask(method, params) {
    let answer;
    this.inspector.post(method, params, (error, result) => (answer = result));
    return answer;
  }

  careful(step) {
    try {
      step();
    } catch (error) {
      this.report.write({ unmeasured: this.report.lines.filter((file) => SCRIPT.test(file)) });
    }
  }

  parsed({ scriptId, url, sourceMapURL, hash }) {
    if (!/^(\/|file:\/\/\/)/.test(url) || !this.report.isOwn(pathOf(url))) return;
    const key = `${hash} ${url}`;
    if (!this.known.has(key)) {
      const script = new Script(pathOf(url), sourceMapURL, this.asked);
      this.known.set(key, script);
      this.report.write({ scripts: script.sources });
    }
    const script = this.known.get(key);
    if (!script.asked.length) return;
    if (!this.scripts.size) this.flushWhenEnded();
    this.scripts.set(scriptId, script);
    // Until the next flush these are in doubt, and they stay so if the process is killed.
    const fresh = script.asked.filter((file) => !this.pending.has(file));
    for (const file of fresh) this.pending.add(file);
    if (fresh.length) this.report.write({ pending: fresh });
  }

  flushWhenEnded() {
    if (!require("worker_threads").isMainThread) return;
    const end = () => {
      this.flush();
      process.off("SIGTERM", end);
      if (!process.listenerCount("SIGTERM")) process.kill(process.pid, "SIGTERM");
    };
    process.prependListener("SIGTERM", end);
  }

  flush() {
    if (!this.scripts.size) return;
    this.careful(() => {
      const ran = {};
      for (const { scriptId, functions } of this.ask("Profiler.takePreciseCoverage").result) {
        const script = this.scripts.get(scriptId);
        if (!script) continue;
        if (!script.places) script.locate(this.ask("Debugger.getScriptSource", { scriptId }).scriptSource);
        if (script.places.size) script.addLines(functions, ran);
        else this.report.write({ unmeasured: script.asked });
      }
      this.pending.clear();
      this.report.write({ ran: Object.fromEntries(Object.entries(ran).map(([file, lines]) => [file, [...lines]])) });
    });
  }
}

// A text that V8 compiled, and the files that it was made from.
class Script {
  constructor(path, mapAddress, asked) {
    this.path = path;
    const map = readMap(path, mapAddress);
    this.named = new Map();
    for (const name of map ? map.payload.sources : []) this.named.set(name, this.sourcePath(name, map));
    this.sources = map ? [...this.named.values()] : [path];
    this.asked = this.sources.filter((file) => asked.has(file));
    if (map && this.asked.length) this.payload = map.payload;
  }

  sourcePath(name, { payload, folder }) {
    if (basename(name) === basename(this.path) && payload.sources.length === 1) return this.path;
    return resolve(folder, pathOf(payload.sourceRoot || ""), pathOf(name));
  }

  // Sets `places`: for each asked file, and each of its lines that became code, where that code is in the text.
  locate(text) {
    this.text = text;
    this.places = new Map();
    const start = (WRAPPER.exec(text) || [""])[0].length;
    const lines = text.slice(start).split("\n");
    if (!this.payload && !keepsPositions(lines, read(this.path))) return;
    const map = this.payload && new SourceMap(this.payload);
    for (const file of this.asked) this.places.set(file, read(file).split("\n").map(() => []));
    let offset = start;
    lines.forEach((line, row) => {
      for (const { index } of line.startsWith("//") ? [] : line.matchAll(/[\w$]+|\S/g)) {
        if (map) this.place(map.findEntry(row, index), row, index, offset);
        else (this.places.get(this.path)[row] || []).push(offset + index);
      }
      offset += line.length + 1;
    });
  }

  // Only the first word after a mapping's start is known to come from there.
  place(entry, row, column, offset) {
    const key = `${entry.generatedLine}:${entry.generatedColumn}`;
    if (entry.generatedLine !== row || key === this.lastKey) return;
    this.lastKey = key;
    const lines = this.places.get(this.named.get(entry.originalSource));
    if (lines && lines[entry.originalLine]) lines[entry.originalLine].push(offset + column);
  }

  addLines(functions, ran) {
    const executed = this.executed(functions);
    for (const [file, lines] of this.places) {
      const found = (ran[file] = ran[file] || new Set());
      // A line that became no code, such as a type or the middle of a string, ran if a neighbour did.
      let waiting = [];
      let previous = true;
      lines.forEach((offsets, index) => {
        waiting.push(index + 1);
        if (!offsets.length) return;
        const current = offsets.some((offset) => executed[offset]);
        if (!current) waiting.pop();
        if (current || previous) for (const line of waiting) found.add(line);
        waiting = [];
        previous = current;
      });
      if (previous) for (const line of waiting) found.add(line);
    }
  }

  // A flag for each character. V8 lists a range before those within it.
  executed(functions) {
    const flags = new Uint8Array(this.text.length);
    for (const { ranges } of functions) {
      for (const { startOffset, endOffset, count } of ranges) {
        if (!count && PART_OF_AN_EXPRESSION.test(this.text.slice(startOffset, startOffset + 80))) continue;
        flags.fill(Math.min(count, 1), startOffset, endOffset);
      }
    }
    return flags;
  }
}

// Node.js replaces types by spaces. Any other change needs a source map.
function keepsPositions(lines, original) {
  const own = original.replace(/^\ufeff/, "").split("\n");
  const same = (line, row) => lines[row] !== undefined && lines[row].replace(/^\ufeff/, "").length === line.length;
  return own.every((line, row) => same(line, row) || row === own.length - 1 || line.startsWith("#!"));
}

function readMap(path, address) {
  if (!address) return undefined;
  const inline = /^data:[^,]*;base64,/.exec(address);
  const file = inline ? path : resolve(dirname(path), pathOf(address));
  const text = inline ? Buffer.from(address.slice(inline[0].length), "base64").toString() : read(file);
  const payload = text && JSON.parse(text);
  if (!payload || !payload.mappings || !payload.sources.every(Boolean)) return undefined;
  return { payload, folder: dirname(file) };
}

function read(file) {
  try {
    return readFileSync(file, "utf8");
  } catch (error) {
    return undefined;
  }
}

// A runner may kill its worker as soon as it hears that a test file is done.
function flushWhenAFileEnds(meter) {
  const listener = ([message]) => {
    if (!message) return;
    const ofJest = Array.isArray(message) && message[0] === 0;
    const ofVitest = message.taskId !== undefined || message.type === "testfileFinished";
    if (ofJest || ofVitest) meter.flush();
  };
  const { isMainThread, MessagePort } = require("worker_threads");
  if (!isMainThread) before(MessagePort.prototype, "postMessage", listener);
  else if (process.send) before(process, "send", listener);
}

// Tests often give a child an environment of its own.
function reachChildren() {
  const children = require("child_process");
  const { HARNESS_MEASURE, HARNESS_HOOKS } = process.env;
  const withHooks = (env) => ({ ...env, HARNESS_MEASURE, HARNESS_HOOKS, NODE_OPTIONS: withPreload(env.NODE_OPTIONS) });
  before(children.ChildProcess.prototype, "spawn", ([options]) => {
    const env = Object.fromEntries((options.envPairs || []).map((pair) => pair.split(/=(.*)/s)));
    options.envPairs = Object.entries(withHooks(env)).map((pair) => pair.join("="));
  });
  for (const name of ["spawnSync", "execSync", "execFileSync"]) {
    before(children, name, (args) => {
      const index = args.findIndex((arg) => arg && arg.env);
      if (index > 0) args[index] = { ...args[index], env: withHooks(args[index].env) };
    });
  }
}
