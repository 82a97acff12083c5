// One run of a test runner, written to the check's report as lines of JSON.
// While it lasts the hooks are out of the environment, so runners that tests start do not count.
const { openSync, writeSync } = require("fs");

function hideHooks() {
  const { env } = process;
  const before = {};
  for (const name of ["HARNESS_REPORT", "HARNESS_GO_ON", "HARNESS_SHIM", "PATH", "PYTHONPATH", "NODE_OPTIONS"]) {
    if (!(name in env)) continue;
    before[name] = env[name];
    const parts = env[name].replace(`--require "${env.HARNESS_HOOKS}/node/preload.cjs"`, "").trim().split(":");
    const value = parts.filter((part) => !part.startsWith(env.HARNESS_HOOKS)).join(":");
    if (value && !name.startsWith("HARNESS_")) env[name] = value;
    else delete env[name];
  }
  return before;
}

// Gives nothing inside another runner.
exports.begin = (runner) => {
  if (!process.env.HARNESS_REPORT) return undefined;
  const file = openSync(process.env.HARNESS_REPORT, "a");
  const goOn = Boolean(process.env.HARNESS_GO_ON);
  const session = `${process.pid}-${Math.random()}`;
  const { stringify } = JSON;
  const write = (event) => writeSync(file, `${stringify({ session, ...event })}\n`);
  const hidden = hideHooks();
  const statuses = new Set();
  write({ begin: runner });
  if (goOn) {
    // Exit with 0, so that the rest of the check runs. The report shows what was wrong.
    const { emit } = process;
    process.emit = function (event, ...args) {
      const heard = emit.call(this, event, ...args);
      if (event === "exit" && (statuses.has("failed") || !statuses.has("passed"))) process.exitCode = 0;
      return heard;
    };
  }
  return {
    goOn,
    // A group is a file, a suite or a hook that failed, or was skipped, as a whole.
    result(path, titles, status, group = false) {
      statuses.add(status);
      const name = titles.filter(Boolean).join(" > ").replace(/\p{Cs}/gu, "\ufffd");
      write({ test: { file: path || "", name, status, group } });
    },
    end(finished = true) {
      write({ finished });
      Object.assign(process.env, hidden);
    },
  };
};
