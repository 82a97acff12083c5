// Listens to Mocha's runner. A run has begun when Mocha picks its interface, before any test is loaded.
const { readFileSync } = require("fs");
const { resolve } = require("path");
const { begin } = require("./session.cjs");
const { before, onEmitter, onModule, versionOf } = require("./spying.cjs");

const VERSIONS = [9, 12];
const DEFINES_TESTS = /\b(describe|context|suite|it|test|specify)(\.\w+)?\s*\(/;
const HAS_ROOT_HOOKS = /^((before|after)(Each)?|setup|teardown|suiteSetup|suiteTeardown)\s*\(|^global(This)?\.\w+ =/m;

exports.hook = () => {
  onModule(/\/mocha\/lib\/mocha\.c?js$/, (module, file) => {
    let begun = false;
    before(module.exports.prototype, "ui", (args, mocha) => {
      if (begun) return;
      begun = true;
      const session = begin("mocha", versionOf(file), VERSIONS);
      if (session) session.guarded(() => new Run(session, mocha))();
    });
  });
};

class Run {
  constructor(session, mocha) {
    Object.assign(this, { session, mocha, started: false, current: undefined });
    process.once("exit", () => this.started || session.end()); // it found no file
    this.load = mocha.loadFilesAsync;
    mocha.loadFilesAsync = (...args) => this.loadOneByOne(args);
    before(mocha, "run", session.guarded(() => this.choose()));
    onEmitter((emitter, kind) => /^(ParallelBuffered)?Runner$/.test(kind) && this.listen(emitter));
    if (session.goOn) this.neverBail();
  }

  neverBail() {
    this.mocha.options.bail = false;
    Object.getPrototypeOf(this.mocha.suite).bail = function (...value) {
      return value.length ? this : false;
    };
  }

  // A file that prepares the others is loaded in any case.
  choose() {
    if (this.started) return;
    this.started = true;
    const { session, mocha } = this;
    if (!session.only && !session.uses) return;
    const first = [mocha.options.file || []].flat().map((file) => resolve(file));
    const shared = new Set(mocha.files.filter((file) => first.includes(file) || preparesOthers(file)));
    mocha.files = mocha.files.filter((file) => shared.has(file) || !session.leavesOut(file));
    if (session.uses && !mocha.options.parallel) this.traceUses(shared);
  }

  traceUses(shared) {
    const { ALL_TESTS, Uses } = require("./uses.cjs");
    this.uses = new Uses(this.session);
    this.uses.add(ALL_TESTS, [...shared]);
    // A module may keep what it has read for later tests.
    this.uses.watchReading((file) => (/\.[cm]?[jt]sx?$/.test(file) ? this.current : ALL_TESTS));
    this.uses.watchChildren(() => this.current);
  }

  // Mocha would stop at the first file that does not load, and not say which it was.
  async loadOneByOne(args) {
    const { session, mocha } = this;
    session.guarded(() => this.choose())();
    const { files } = mocha;
    mocha.lazyLoadFiles(true);
    for (const file of files) {
      mocha.files = [file];
      this.current = file;
      try {
        await this.load.apply(mocha, args);
      } catch (error) {
        session.result(file, [], "failed", { group: true, errors: [error] });
        if (!session.goOn) throw error;
        mocha.ui(mocha.options.ui); // or later suites would nest in one that was left open
      }
    }
    mocha.files = files;
  }

  listen(runner) {
    if (this.heard) return;
    this.heard = true;
    const { session } = this;
    const on = (event, listener) => runner.on(event, session.guarded(listener));
    const report = (test, status, errors) => {
      const titles = test.titlePath ? test.titlePath() : [test.title];
      session.result(test.file, titles, status, { group: test.type === "hook", errors });
    };
    on("pass", (test) => report(test, "passed", []));
    on("fail", (test, error) => report(test, "failed", [error]));
    on("pending", (test) => report(test, "skipped", []));
    for (const event of ["test", "hook"]) on(event, (runnable) => (this.current = runnable.file));
    on("end", () => this.end());
  }

  end() {
    if (this.session.finished) return;
    this.current = undefined;
    if (this.uses) {
      this.uses.addModules();
      for (const file of this.mocha.files) this.uses.trace(file);
    }
    this.session.end();
  }
}

function preparesOthers(file) {
  const text = readFileSync(file, "utf8");
  return !DEFINES_TESTS.test(text) || HAS_ROOT_HOOKS.test(text);
}
