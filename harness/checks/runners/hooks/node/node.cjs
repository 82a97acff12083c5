// Listens to the stream of results of `node --test`, or of a file that uses node:test by itself.
const { readFileSync, statSync } = require("fs");
const { resolve } = require("path");

module.exports = ({ begin, onEmitter }) => {
  let early = process.execArgv.includes("--test") ? begin("node") : undefined;
  // It exits without a word to its stream if it finds none of the files that it was given.
  const foundNoFile = early ? early.end.bind(early, true) : () => {};
  if (early) process.once("exit", foundNoFile);
  onEmitter((stream, kind) => {
    if (kind !== "TestsStream") return;
    const session = early || begin("node");
    early = undefined;
    for (const event of ["test:enqueue", "test:plan"]) stream.once(event, () => process.off("exit", foundNoFile));
    if (session) listen(stream, session);
  });
};

function listen(stream, session) {
  const titles = [];
  const report = (status) => (test) => {
    const path = [...titles.slice(0, test.nesting), test.name];
    const { type, error } = test.details || {};
    const file = (test.file || "").replace(/^file:\/\/.*/, (url) => require("url").fileURLToPath(url));
    if (test.nesting === 0 && isFile(test.name) && resolve(test.name) === (file || resolve(test.name))) {
      reportFile(session, resolve(test.name), status);
    } else if (type !== "suite") {
      session.result(file, path, test.skip || test.todo ? "skipped" : status);
    } else if (error && error.failureType !== "subtestsFailed" && !test.todo) {
      session.result(file, path, "failed", true);
    }
  };
  stream.on("test:start", (test) => titles.splice(test.nesting, Infinity, test.name));
  stream.on("test:pass", report("passed"));
  stream.on("test:fail", report("failed"));
  stream.on("test:plan", (plan) => plan.nesting === 0 && !plan.file && session.end());
}

// Node.js counts a file that defined no test as a test that passed. That is true only of a script of assertions.
function reportFile(session, file, status) {
  const text = readFileSync(file, "utf8");
  const usesRunner = text.includes("node:test");
  if (!usesRunner && /^[^/\n]*\bassert(\.\w+)*\(/m.test(text)) session.result(file, [], status);
  else if (status === "failed") session.result(file, [], status, true);
  else if (usesRunner) session.result(file, [], "skipped", true);
}

function isFile(name) {
  try {
    return statSync(name).isFile();
  } catch {
    return false;
  }
}
