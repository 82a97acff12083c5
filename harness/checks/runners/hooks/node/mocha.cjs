// Listens to Mocha's runner. A run has begun when its root suite is made, before any test is loaded.
const { realpathSync } = require("fs");
const { createRequire } = require("module");

module.exports = ({ begin, onEmitter }) => {
  let session;
  onEmitter((emitter, kind) => {
    if (kind === "Suite" && !session && (session = begin("mocha"))) prepare(emitter, session);
    if (session && /^(ParallelBuffered)?Runner$/.test(kind) && !session.heard) listen(emitter, session);
  });
};

function prepare(suite, session) {
  const foundNoFile = () => session.heard || session.end();
  process.once("exit", foundNoFile);
  suite.once("pre-require", () => process.off("exit", foundNoFile));
  if (session.goOn) goOn(suite, session);
}

function listen(runner, session) {
  session.heard = true;
  const report = (status) => (test) =>
    session.result(test.file, test.titlePath ? test.titlePath() : [test.title], status, test.type === "hook");
  runner.on("pass", report("passed"));
  runner.on("fail", report("failed"));
  runner.on("pending", report("skipped"));
  runner.once("end", () => session.end());
}

// Mocha would stop at the first file that does not load, and with `bail` at the first failure.
function goOn(suite, session) {
  Object.getPrototypeOf(suite).bail = function (...value) {
    return value.length ? this : false;
  };
  let Mocha;
  try {
    const loaded = createRequire(realpathSync(process.argv[1]))("mocha");
    Mocha = loaded.default || loaded;
  } catch {
    return;
  }
  const { loadFilesAsync } = Mocha.prototype;
  Mocha.prototype.loadFilesAsync = async function (...args) {
    const { files } = this;
    for (const file of files) {
      this.files = [file];
      await loadFilesAsync.apply(this, args).catch(() => session.result(file, [], "failed", true));
    }
    this.files = files;
  };
}
