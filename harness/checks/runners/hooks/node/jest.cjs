// Takes the results that `runCLI` of @jest/core returns, which leaves the project's reporters as they are.
const { Report, begin } = require("./session.cjs");
const { before, onModule, versionOf } = require("./spying.cjs");

const VERSIONS = [27, 30];

exports.hook = () => {
  const report = new Report(process.env.HARNESS_REPORT);
  if (report.uses) exports.inWorker(report); // Jest may run the tests itself
  onModule(/\/@jest\/core\/build\/(index|jest)\.js$/, (module, file) => {
    const core = module.exports;
    const runCLI = (argv, projects) => {
      const session = begin("jest", versionOf(file), VERSIONS);
      return session ? run(session, core, argv, projects) : core.runCLI(argv, projects);
    };
    module.exports = Object.create(core, { runCLI: { value: runCLI } });
  });
};

// Each test file has a runtime of its own, which reads every module afresh.
exports.inWorker = (report) => {
  const { ALL_TESTS, Uses } = require("./uses.cjs");
  const uses = new Uses(report);
  let current;
  uses.watchReading(() => current); // before Jest makes its copies of `fs`
  uses.watchChildren(() => current);
  onModule(/\/jest-runtime\/build\/index\.js$/, (module) => {
    const { prototype } = module.exports.default;
    before(prototype, "requireInternalModule", (args, runtime) => {
      current = runtime._testPath;
      if (current) uses.trace(current);
    });
    before(prototype, "teardown", () => {
      current = undefined;
      uses.add(ALL_TESTS, Object.keys(require.cache)); // settings, transformers and environments
    });
  });
};

function run(session, core, argv, projects) {
  session.guarded(() => prepare(session, core, argv))();
  // Without tests Jest exits at once. No test can have done that while no environment for one is loaded.
  const early = () => Object.keys(require.cache).some((file) => /jest-environment-/.test(file)) || session.end();
  process.on("exit", early);
  const running = core.runCLI({ ...argv, ...options(session, argv) }, projects);
  const finish = ({ results }) => {
    for (const file of results.testResults) report(session, file);
    session.end(!results.wasInterrupted);
  };
  running.then(session.guarded(finish), () => {}).then(() => process.off("exit", early));
  return running;
}

function options(session, argv) {
  const chosen = { testLocationInResults: true };
  // Else a snapshot that was never committed is written anew in each checkout, and fits any code.
  if (!argv.updateSnapshot) chosen.ci = true;
  if (session.goOn) chosen.bail = 0;
  if (session.only) chosen.passWithNoTests = true;
  if (session.lines.length) Object.assign(chosen, { coverage: false, collectCoverage: false });
  return chosen;
}

function prepare(session, core, argv) {
  // Fewer files would fall into other shards.
  if (session.only && !argv.shard) select(session, core.SearchSource.prototype);
  if (session.uses) session.reachWorkers();
}

function select(session, search) {
  const { getTestPaths } = search;
  search.getTestPaths = async function (...args) {
    const found = await getTestPaths.apply(this, args);
    return { ...found, tests: found.tests.filter((test) => !session.leavesOut(test.path)) };
  };
}

function report(session, { testFilePath, testResults, testExecError, failureMessage }) {
  for (const { ancestorTitles, title, status, location, failureMessages } of testResults) {
    const known = /passed|failed/.test(status) ? status : "skipped";
    const details = { line: location && location.line, errors: failureMessages };
    session.result(testFilePath, [...ancestorTitles, title], known, details);
  }
  if (testExecError) {
    const error = testExecError.message ? testExecError : testExecError.stack || failureMessage;
    session.result(testFilePath, [], "failed", { group: true, errors: [error] });
  }
}
