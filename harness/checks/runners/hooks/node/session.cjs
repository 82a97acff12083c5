// What a check's run asks for, and one run of a test runner, written to the report as lines of JSON.
const { closeSync, openSync, readFileSync, writeSync } = require("fs");

const { stringify } = JSON;
const PRELOAD = `--require "${__dirname}/preload.cjs"`;
const LONGEST_ERROR = 4000;

// Any process of the check may add to it.
class Report {
  constructor(path, id = `${process.pid}-${Math.random()}`) {
    const asked = JSON.parse(readFileSync(`${path}.asked`, "utf8"));
    Object.assign(this, { path, id, root: asked.root, goOn: asked.go_on, lines: asked.lines, uses: asked.uses });
    this.testsOnly = asked.tests_only;
    this.only = asked.only;
    this.unwanted = new Set(asked.unwanted);
    this.partial = Boolean(this.only) || this.lines.length > 0; // the project's coverage means nothing
    this.statuses = new Set();
  }

  write(event) {
    const file = openSync(this.path, "a");
    writeSync(file, `${stringify({ session: this.id, ...event })}\n`);
    closeSync(file);
  }

  // A group is a file, a suite or a hook that failed, or was skipped, as a whole.
  result(file, titles, status, { group = false, line = 0, errors = [] } = {}) {
    this.statuses.add(status);
    const name = readable(titles.filter(Boolean).join(" > "));
    const texts = errors.map((error) => readable(described(error).slice(0, LONGEST_ERROR)));
    this.write({ test: { file: file || "", name, status, group, line: line || 0, errors: texts } });
  }

  leavesOut(file) {
    if (!this.unwanted.has(file)) return false;
    if (!this.selected) this.write({ selected: true });
    this.selected = true;
    return true;
  }

  isOwn(file) {
    return file.startsWith(`${this.root}/`) && !/\/(node_modules|\.git|\.yarn)\//.test(file.slice(this.root.length));
  }
}

// While it lasts the hooks are out of the environment, so runners that tests start do not count.
class Session extends Report {
  constructor(runner) {
    super(process.env.HARNESS_REPORT);
    this.runner = runner;
    this.hidden = hideHooks();
    this.write({ begin: runner });
    if (this.lines.length) require("./lines.cjs").announce(this);
    if (this.goOn || this.partial) this.excuseAtExit();
  }

  // Whether to exit with 0, so that the rest of the check runs. The report shows what was wrong.
  get excused() {
    if (this.aside) return false;
    if (this.statuses.has("failed")) return this.goOn;
    return this.finished && (this.partial || !this.statuses.has("passed"));
  }

  excuseAtExit() {
    const { emit } = process;
    const session = this;
    process.emit = function (event, ...args) {
      const heard = emit.call(this, event, ...args);
      if (event === "exit" && session.excused) process.exitCode = 0;
      return heard;
    };
  }

  // An error in the listener does not reach the runner. The session steps aside instead.
  guarded(listener) {
    return (...args) => {
      try {
        return listener(...args);
      } catch (error) {
        return this.stepAside();
      }
    };
  }

  // What it has reported is void.
  stepAside() {
    this.aside = true;
    this.write({ aside: true });
  }

  // Processes and threads that start from now on call `inWorker` of the runner's hook.
  reachWorkers() {
    process.env.HARNESS_WITHIN = stringify([this.runner, this.path, this.id]);
    process.env.NODE_OPTIONS = withPreload(process.env.NODE_OPTIONS);
  }

  end(finished = true) {
    this.finished = finished;
    this.write({ finished });
    delete process.env.HARNESS_WITHIN;
    Object.assign(process.env, this.hidden);
  }
}

// Gives nothing inside another runner, or for a version outside the known ones.
function begin(runner, version, [oldest, newest]) {
  if (!process.env.HARNESS_REPORT) return undefined;
  const session = new Session(runner);
  const major = parseInt(version, 10);
  if (major >= oldest && major <= newest) return session;
  session.stepAside();
  return undefined;
}

// The report of the session that started this worker.
function join() {
  const [runner, path, id] = JSON.parse(process.env.HARNESS_WITHIN);
  hideHooks();
  return Object.assign(new Report(path, id), { runner });
}

// Returns the variables as they were. Where lines are measured, children still need the hooks.
function hideHooks() {
  const { env } = process;
  const names = ["HARNESS_REPORT", "HARNESS_WITHIN", "HARNESS_TESTS_ONLY", "HARNESS_SHIM", "PATH"];
  if (!env.HARNESS_MEASURE) names.push("PYTHONPATH", "NODE_OPTIONS");
  const before = {};
  for (const name of names.filter((each) => each in env)) {
    before[name] = env[name];
    const parts = env[name].replace(PRELOAD, "").trim().split(":");
    const value = parts.filter((part) => !part.startsWith(env.HARNESS_HOOKS)).join(":");
    if (value && !name.startsWith("HARNESS_")) env[name] = value;
    else delete env[name];
  }
  return before;
}

function withPreload(options = "") {
  return options.includes(PRELOAD) ? options : `${PRELOAD} ${options}`.trim();
}

function described(error) {
  if (!error || typeof error.message !== "string") return String(error);
  return `${error.name || "Error"}: ${error.message}`;
}

// Without lone surrogates, which would spoil the whole line.
function readable(text) {
  return text.replace(/\p{Cs}/gu, "\ufffd");
}

module.exports = { Report, begin, join, withPreload };
