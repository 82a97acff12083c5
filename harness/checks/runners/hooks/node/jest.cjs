// Takes the results that `runCLI` of @jest/core returns, which leaves the project's reporters as they are.
const Module = require("module");

module.exports = ({ begin }) => {
  const load = Module._load;
  Module._load = function (name, ...rest) {
    const loaded = load.call(this, name, ...rest);
    if (name !== "@jest/core") return loaded;
    Module._load = load;
    const runCLI = (argv, projects) => run(begin("jest"), loaded, argv, projects);
    return Object.create(loaded, { runCLI: { value: runCLI } });
  };
};

function run(session, core, argv, projects) {
  if (!session) return core.runCLI(argv, projects);
  // Without tests Jest exits at once. No test can have done that while no environment for one is loaded.
  const early = () => Object.keys(require.cache).some((file) => /jest-environment-/.test(file)) || session.end();
  process.on("exit", early);
  const running = core.runCLI(session.goOn ? { ...argv, bail: 0 } : argv, projects);
  running.then(
    ({ results }) => {
      process.off("exit", early);
      for (const file of results.testResults) report(session, file);
      session.end(!results.wasInterrupted);
    },
    () => process.off("exit", early),
  );
  return running;
}

function report(session, { testFilePath, testResults, testExecError }) {
  for (const { ancestorTitles, title, status } of testResults) {
    session.result(testFilePath, [...ancestorTitles, title], /passed|failed/.test(status) ? status : "skipped");
  }
  if (testExecError) session.result(testFilePath, [], "failed", true);
}
