// Listens to the stream of results of `node --test`, or of a file that uses node:test by itself.
const { readFileSync, statSync } = require("fs");
const { resolve } = require("path");
const { begin } = require("./session.cjs");
const { before, onEmitter, onModule, pathOf } = require("./spying.cjs");

const VERSIONS = [18, 26];

exports.hook = () => {
  if (process.execArgv.includes("--test")) return hookRunner();
  if (/\/(c8|nyc)(\.js)?$/.test(process.argv[1])) return dropThresholds();
  onStream((stream) => {
    const session = begin("node", process.versions.node, VERSIONS);
    if (session) new Listener(session).listen(stream, () => true);
  });
};

// In the process of one test file.
exports.inWorker = (report) => {
  if (!process.env.NODE_TEST_CONTEXT || !require("worker_threads").isMainThread) return;
  const file = resolve(process.argv[1]);
  onStream((stream) => noticeEarlyExit(report, file, stream));
  if (!report.uses) return;
  const uses = new (require("./uses.cjs").Uses)(report);
  uses.watchReading(() => file);
  uses.watchChildren(() => file);
  process.on("exit", () => {
    uses.add(file, uses.addModules());
    uses.trace(file);
  });
};

function onStream(listener) {
  onEmitter((emitter, kind) => kind === "TestsStream" && listener(emitter));
}

// Without a process for each file, the stream is made before we are loaded. It has yet to say anything.
function onEarlierStream(listener) {
  const { prototype } = require("events");
  const { emit } = prototype;
  before(prototype, "emit", ([event], emitter) => {
    if (!String(event).startsWith("test:") || emitter.constructor.name !== "TestsStream") return;
    prototype.emit = emit;
    listener(emitter);
  });
}

function hookRunner() {
  const session = begin("node", process.versions.node, VERSIONS);
  if (!session) return;
  session.reachWorkers();
  const listener = new Listener(session);
  if (session.only) select(session, listener.leftOut);
  // It exits without a word to its stream if it finds none of the files that it was given.
  const foundNoFile = () => session.end();
  process.once("exit", foundNoFile);
  const oneProcess = /test-isolation[= ]none\b/.test([...process.execArgv, process.env.NODE_OPTIONS].join(" "));
  const onRunnersStream = oneProcess ? onEarlierStream : onStream;
  onRunnersStream((stream) => {
    for (const event of ["test:enqueue", "test:plan"]) stream.once(event, () => process.off("exit", foundNoFile));
    listener.listen(stream, (plan) => oneProcess || !plan.file);
  });
}

// A process that does nothing stands in for that of a file which is left out.
function select(session, leftOut) {
  before(require("child_process").ChildProcess.prototype, "spawn", ([options]) => {
    if (!options.envPairs.some((pair) => pair.startsWith("NODE_TEST_CONTEXT="))) return;
    const file = resolve(options.args[options.args.length - 1]);
    if (!isFile(file) || !session.leavesOut(file)) return;
    leftOut.add(file);
    Object.assign(options, { file: "/bin/sh", args: ["sh", "-c", ":"] });
  });
}

// The runner takes a file that exits with 0 for passed, whatever became of its tests.
function noticeEarlyExit(report, file, stream) {
  const counts = { "test:enqueue": 0, "test:complete": 0, "test:pass": 0, "test:fail": 0 };
  for (const event of Object.keys(counts)) stream.on(event, () => counts[event]++);
  let over = false;
  stream.on("test:plan", (plan) => (over = over || plan.nesting === 0));
  process.prependListener("exit", (status) => {
    const ended = Math.max(counts["test:complete"], counts["test:pass"] + counts["test:fail"]);
    if (status || over || ended >= counts["test:enqueue"]) return;
    const errors = ["The process exited before all the tests of this file had run."];
    report.result(file, ["ended early"], "failed", { group: true, errors });
  });
}

// c8 and nyc, which are started around a runner, would fail a run of only some tests.
function dropThresholds() {
  if (!new (require("./session.cjs").Report)(process.env.HARNESS_REPORT).partial) return;
  onModule(/\/c8\/lib\/commands\/check-coverage\.js$|\/nyc\/index\.js$/, ({ exports }) => {
    if (exports.prototype) exports.prototype.checkCoverage = async () => {};
    else exports.checkCoverages = async () => {};
  });
}

class Listener {
  constructor(session) {
    this.session = session;
    this.leftOut = new Set();
    this.titles = [];
    this.inner = []; // by depth, the results below the test that is being reported
    this.printed = new Map(); // by file, the end of its stderr
    this.texts = new Map();
  }

  listen(stream, isLast) {
    const on = (event, listener) => stream.on(event, this.session.guarded(listener));
    on("test:start", (test) => this.titles.splice(test.nesting, Infinity, test.name));
    on("test:stderr", ({ file, message }) => this.notePrinted(resolve(file), message));
    on("test:pass", (test) => this.report(test, "passed"));
    on("test:fail", (test) => this.report(test, "failed"));
    on("test:plan", (plan) => plan.nesting === 0 && isLast(plan) && this.session.end());
  }

  notePrinted(file, text) {
    this.printed.set(file, ((this.printed.get(file) || "") + text).slice(-8000));
  }

  report(test, outcome) {
    const file = pathOf(test.file || "");
    const { type, error } = test.details || {};
    const inner = this.inner.splice(test.nesting + 1).flat();
    if (test.nesting === 0 && isFile(test.name) && resolve(test.name) === (file || resolve(test.name))) {
      return this.reportFile(resolve(test.name), outcome, error);
    }
    const onlyInner = Boolean(error) && error.failureType === "subtestsFailed";
    let errors = [];
    if (onlyInner) errors = inner.flatMap((result) => result.errors);
    else if (error && error.failureType !== "cancelledByParent") errors = [error.cause || error];
    let status = test.skip || test.todo ? "skipped" : outcome;
    if (status === "passed" && inner.length && inner.every((result) => result.status === "skipped")) status = "skipped";
    if (test.nesting) (this.inner[test.nesting] = this.inner[test.nesting] || []).push({ status, errors });
    const titles = [...this.titles.slice(0, test.nesting), test.name];
    const details = { line: this.line(file, test.line), errors, group: type === "suite" };
    if (type !== "suite" || (status === "failed" && !onlyInner)) this.session.result(file, titles, status, details);
  }

  // Under a loader, Node.js gives the line in the translated text.
  line(file, line) {
    if (!this.texts.has(file)) this.texts.set(file, isFile(file) ? readFileSync(file, "utf8").split("\n") : []);
    return /\b(it|test|describe|suite)\b[\w.]*\(/.test(this.texts.get(file)[line - 1]) ? line : 0;
  }

  // Node.js counts a file that defined no test as a test that passed. That is true only of a script of assertions.
  reportFile(file, status, error) {
    if (this.leftOut.has(file)) return;
    const text = readFileSync(file, "utf8");
    const usesRunner = text.includes("node:test");
    const thrown = /^\w*Error\b[^]*?(?=^\s+at |$(?![^]))/m.exec(this.printed.get(file) || "");
    const errors = error ? [thrown ? thrown[0] : error.cause || error] : [];
    if (!usesRunner && /^[^/\n]*\bassert(\.\w+)*\(/m.test(text)) this.session.result(file, [], status, { errors });
    else if (status === "failed") this.session.result(file, [], status, { group: true, errors });
    else if (usesRunner) this.session.result(file, [], "skipped", { group: true });
  }
}

function isFile(name) {
  try {
    return statSync(name).isFile();
  } catch (error) {
    return false;
  }
}
