// Adds a reporter to Vitest's command line. That displaces the configured ones, so it brings them back.
const { realpathSync } = require("fs");
const { createRequire } = require("module");
const { pathToFileURL } = require("url");
const { begin } = require("./session.cjs");
const { before, pathOf, versionOf } = require("./spying.cjs");

const VERSIONS = [1, 5];
// Vite loads no file from outside the project, and hands a data URL to Node.js.
const SOURCE = 'export default globalThis[Symbol.for("harness.reporter")]';
const REPORTER = `data:text/javascript;base64,${Buffer.from(SOURCE).toString("base64")}`;

exports.hook = () => {
  const args = process.argv.slice(2);
  if (/^(list|bench|init)$/.test(args[0]) || args.some((arg) => /^(-h|--help|-v|--version)$/.test(arg))) return;
  const session = begin("vitest", versionOf(process.argv[1]), VERSIONS);
  if (!session) return;
  const displaces = !args.some((arg) => /^--reporter\b/.test(arg));
  globalThis[Symbol.for("harness.reporter")] = reporter(session, displaces);
  const end = process.argv.includes("--") ? process.argv.indexOf("--") : Infinity;
  process.argv.splice(end, 0, "--reporter", REPORTER);
  if (session.uses) session.reachWorkers();
};

// Vitest evaluates each module through `vm`, while a global names the test file.
exports.inWorker = (report) => {
  const { Uses } = require("./uses.cjs");
  const uses = new Uses(report);
  const current = () => globalThis.__vitest_worker__?.filepath;
  let previous;
  before(require("vm"), "runInThisContext", ([, options]) => {
    const file = pathOf(options?.filename);
    uses.add(current(), [file]);
    if (file !== current()) return;
    uses.trace(file);
    if (previous) uses.add(file, [previous]); // without isolation, its modules are still loaded
    previous = file;
  });
  uses.watchReading(current);
  uses.watchChildren(current);
};

function reporter(session, displaces) {
  let vitest;
  const finish = session.guarded(() => {
    if (session.finished) return;
    for (const file of vitest.state.getFiles()) report(session, file.filepath, file, []);
    reportUnhandled(session, vitest);
    session.end();
  });
  // Some versions exit without a word to reporters when they find no file.
  const atExit = session.guarded(() => vitest.state.getPaths().length || vitest.state.getFiles().length || finish());
  return class {
    async onInit(instance) {
      vitest = instance;
      session.guarded(prepare)(session, vitest);
      process.on("exit", atExit);
      if (displaces) await bringBackReporters(vitest).catch(() => session.stepAside());
    }
    onFinished = finish; // until version 3
    onTestRunEnd = finish;
  };
}

function prepare(session, vitest) {
  for (const { config } of [vitest, ...vitest.projects]) {
    config.includeTaskLocation = true;
    if (session.goOn) config.bail = 0;
    if (session.testsOnly) config.typecheck.ignoreSourceErrors = true;
    if (!session.lines.length) continue;
    config.coverage.enabled = false;
    if (config.inspector) config.inspector.openInMainProcess = true; // version 5 gives source maps only then
  }
  // Fewer files would fall into other shards.
  if (session.only && !vitest.config.shard) {
    before(vitest, "runFiles", (args) => {
      args[0] = args[0].filter((spec) => !session.leavesOut(spec.moduleId || spec[1]));
    });
    vitest.config.passWithNoTests = true;
  }
  // A snapshot that was never committed is written anew in each checkout, and fits any code.
  before(vitest.snapshot, "add", ([{ filepath, added }]) => {
    if (!added || vitest.config.snapshotOptions.updateSnapshot === "all") return;
    const errors = ["A snapshot was missing, so nothing was compared with it. Run the tests and commit it."];
    session.result(filepath, ["snapshots"], "failed", { group: true, errors });
  });
}

async function bringBackReporters(vitest) {
  const { resolve } = createRequire(realpathSync(process.argv[1]));
  const from = async (name) => import(pathToFileURL(resolve(name)));
  const builtIn = (await from("vitest/node")).ReportersMap || (await from("vitest/reporters")).ReportersMap;
  const make = async (entry) => {
    const [name, options = {}] = [entry].flat();
    if (typeof name !== "string") return name;
    if (builtIn?.[name]) return new builtIn[name](options);
    const path = name === "html" ? "@vitest/ui/reporter" : name;
    const loaded = await (vitest.import ? vitest.import(path) : vitest.runner.executeId(path));
    return new loaded.default(options);
  };
  let { test, configFile, mode } = (vitest.vite || vitest.server).config;
  // From version 5 on, the command line has overwritten them there too.
  if ([test?.reporters].flat(2).includes(REPORTER)) {
    const { loadConfigFromFile } = await from("vite");
    test = configFile && (await loadConfigFromFile({ command: "serve", mode }, configFile)).config.test;
  }
  const wanted = [test?.reporters ?? []].flat();
  for (const entry of wanted.length ? wanted : ["default"]) {
    const made = await make(entry);
    vitest.reporters.push(made);
    await made.onInit?.(vitest);
  }
}

function report(session, file, task, titles) {
  const { state, errors = [] } = task.result || {};
  const line = task.location?.line;
  if (!task.tasks) {
    const status = { pass: "passed", fail: "failed" }[state] || "skipped";
    return session.result(file, titles, status, { line, errors });
  }
  const broken = state === "fail" && errors.length;
  if (broken) session.result(file, titles, "failed", { group: true, line, errors });
  for (const inner of task.tasks) {
    // Behind a hook that failed, tests are marked as skipped, though nobody skipped them.
    if (!broken || /pass|fail/.test(inner.result?.state)) report(session, file, inner, [...titles, inner.name]);
  }
}

function reportUnhandled(session, vitest) {
  if (vitest.config.dangerouslyIgnoreUnhandledErrors) return;
  for (const error of vitest.state.getUnhandledErrors()) {
    session.result(error?.VITEST_TEST_PATH, ["unhandled error"], "failed", { group: true, errors: [error] });
  }
}
