// Every Node.js process and thread of a watched check loads this first, and it picks the hooks for it.
const { HARNESS_REPORT, HARNESS_MEASURE, HARNESS_WITHIN } = process.env;
const program = process.argv[1] || "";
const READERS = /^(eslint|prettier|xo|standard|@biomejs\/biome|oxlint|oxfmt|stylelint|knip|tsd|publint)$/;
const RUNNERS_WITHOUT_A_HOOK = /^(ava|tap|tape|uvu|jasmine|playwright|@playwright\/test|cypress)$/;

function runner() {
  const named = /\/_?(jest|vitest|mocha)(\.[cm]?js)?$/.exec(program);
  if (named) return named[1];
  if (/\/mocha\/lib\/cli\//.test(program)) return "mocha"; // started again, with options for Node.js
  if (/\/(react-scripts|craco|craco\/dist)\/scripts\/test(\.js)?$/.test(program)) return "jest";
  return "node";
}

// A program that only reads the code ends at once, unless a test has started it.
function skipReaders() {
  const [, name] = /.*\/node_modules\/((?:@[^/]+\/)?[^/]+)\//.exec(require("fs").realpathSync(program));
  const args = process.argv.slice(2);
  const checksTypes = /^(typescript|vue-tsc|@typescript\/native-preview)$/.test(name) && args.includes("--noEmit");
  if (checksTypes || READERS.test(name)) process.exit(0);
  if (RUNNERS_WITHOUT_A_HOOK.test(name)) delete process.env.HARNESS_TESTS_ONLY;
}

function attempt(step) {
  try {
    step();
  } catch (error) {
    // The program is not what we took it for, and runs without us. Any tests of it count as not seen.
  }
}

if (process.env.HARNESS_TESTS_ONLY) attempt(skipReaders);
if (HARNESS_MEASURE) attempt(() => require("./lines.cjs").start(HARNESS_MEASURE));
if (HARNESS_WITHIN) {
  attempt(() => {
    const report = require("./session.cjs").join();
    require(`./${report.runner}.cjs`).inWorker(report);
  });
} else if (HARNESS_REPORT) {
  attempt(() => require("worker_threads").isMainThread && require(`./${runner()}.cjs`).hook());
}
