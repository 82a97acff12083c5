// Adds a reporter to Vitest's command line. That displaces the configured ones, so it brings them back.
const { realpathSync } = require("fs");
const { createRequire } = require("module");
const { pathToFileURL } = require("url");

module.exports = ({ begin }) => {
  const args = process.argv.slice(2);
  if (/^(list|bench|init)$/.test(args[0]) || args.some((arg) => /^(-h|--help|-v|--version)$/.test(arg))) return;
  const session = begin("vitest");
  const displaces = !args.some((arg) => /^--reporter\b/.test(arg));
  const end = process.argv.includes("--") ? process.argv.indexOf("--") : Infinity;
  // Vite loads no file from outside the project, and hands a data URL to Node.js.
  const source = Buffer.from('export default globalThis[Symbol.for("harness.reporter")]').toString("base64");
  process.argv.splice(end, 0, "--reporter", `data:text/javascript;base64,${source}`);
  let vitest;
  let ended = false;
  const finish = () => {
    if (ended) return;
    ended = true;
    for (const file of vitest.state.getFiles()) report(session, file.filepath, file, []);
    session.end();
  };
  globalThis[Symbol.for("harness.reporter")] = class {
    async onInit(instance) {
      vitest = instance;
      if (session.goOn) for (const { config } of [vitest, ...vitest.projects]) config.bail = 0;
      for (const reporter of displaces ? await configured(vitest) : []) {
        vitest.reporters.push(reporter);
        await reporter.onInit?.(vitest);
      }
      // Some versions exit without a word to reporters when they find no file.
      process.on("exit", () => vitest.state.getPaths().length || vitest.state.getFiles().length || finish());
    }
    onFinished = finish; // until version 3
    onTestRunEnd = finish;
  };
};

async function configured(vitest) {
  const { resolve } = createRequire(realpathSync(process.argv[1]));
  const from = (name) => import(pathToFileURL(resolve(name)));
  const { ReportersMap } = await from("vitest/reporters").catch(() => from("vitest/node"));
  const wanted = [(vitest.vite || vitest.server).config.test?.reporters ?? []].flat();
  const make = async (entry) => {
    const [name, options = {}] = [entry].flat();
    if (typeof name !== "string") return name;
    const path = name === "html" ? "@vitest/ui/reporter" : name;
    const load = () => (vitest.import ? vitest.import(path) : vitest.runner.executeId(path));
    return new (ReportersMap[name] || (await load()).default)(options);
  };
  return Promise.all((wanted.length ? wanted : ["default"]).map(make));
}

function report(session, file, task, titles) {
  const state = task.result?.state;
  if (!task.tasks) return session.result(file, titles, { pass: "passed", fail: "failed" }[state] || "skipped");
  const broken = state === "fail" && task.result.errors?.length;
  if (broken) session.result(file, titles, "failed", true);
  for (const inner of task.tasks) {
    // Behind a hook that failed, tests are marked as skipped, though nobody skipped them.
    if (!broken || /pass|fail/.test(inner.result?.state)) report(session, file, inner, [...titles, inner.name]);
  }
}
