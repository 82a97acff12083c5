// Which of the project's files each test file uses. It is written down at once, as a worker may be killed.
const fs = require("fs");
const { basename, dirname, resolve } = require("path");
const { before, pathOf } = require("./spying.cjs");

const { readFileSync } = fs;
const ANY = "*";
const ALL_TESTS = "";
const SPECIFIER = /\b(?:from|import|require)\s*\(?\s*["']([^"'\n]+)["']/g;
const IMPORTS_ANYTHING = /\bimport\(\s*(?!["'][^"']*["']\s*[,)])/;

class Uses {
  constructor(report) {
    this.report = report;
    this.seen = new Set();
  }

  // Only a test file that is traced gets an entry.
  trace(testFile) {
    if (this.isNew(testFile)) this.report.write({ traced: [testFile] });
  }

  add(user, files) {
    if (user === undefined) return;
    const fresh = files.filter((file) => (file === ANY || this.report.isOwn(file)) && this.isNew(`${user}\0${file}`));
    if (fresh.length) this.report.write({ edges: { [user]: fresh } });
  }

  isNew(key) {
    return !this.seen.has(key) && this.seen.add(key);
  }

  // `user` says to whom a file is booked: a test file, all tests, or with `undefined` nobody.
  watchReading(user) {
    const listener = ([file]) => {
      if (typeof file !== "string" && !(file && file.protocol === "file:")) return;
      const path = typeof file === "string" ? resolve(file) : pathOf(file.href);
      if (this.report.isOwn(path)) this.add(user(path), [path]);
    };
    for (const name of ["readFileSync", "readFile", "openSync", "open", "copyFileSync"]) before(fs, name, listener);
    for (const name of ["readFile", "open", "copyFile"]) before(fs.promises, name, listener);
  }

  watchChildren(user) {
    const children = require("child_process");
    const started = (program) => /\besbuild\b/.test(program) || this.add(user(), [ANY]);
    before(children.ChildProcess.prototype, "spawn", ([options]) => started(options.file));
    for (const name of ["spawnSync", "execSync", "execFileSync"]) before(children, name, ([file]) => started(file));
    // A thread's constructor cannot be watched, but whoever starts one listens to it. Loaders start some too.
    before(require("worker_threads").Worker.prototype, "on", ([event]) => {
      if (event !== "message" && event !== "exit") return;
      if (!/\/esbuild\/|node:internal\/modules\/esm\/hooks/.test(new Error().stack)) started("");
    });
  }

  // Once the tests are over. Returns the project's modules, and books to each those that it may import.
  addModules() {
    const modules = [...new Set([...Object.keys(require.cache), ...scripts()])].filter((file) => this.report.isOwn(file));
    const byName = new Map();
    for (const file of modules) {
      for (const name of namesOf(file)) byName.set(name, [...(byName.get(name) || []), file]);
    }
    const edges = {};
    for (const file of modules) {
      const { children = [] } = require.cache[file] || {};
      const used = [...children.map((child) => child.filename), ...imported(file, byName, modules)];
      edges[file] = used.filter((each) => each && this.report.isOwn(each));
    }
    this.report.write({ edges });
    return modules;
  }
}

// V8 tells a debugger of every script, and so of ES modules too.
function scripts() {
  const found = [];
  const inspector = new (require("inspector").Session)();
  inspector.connect();
  inspector.on("Debugger.scriptParsed", ({ params }) => /^(\/|file:\/\/\/)/.test(params.url) && found.push(params.url));
  inspector.post("Debugger.enable");
  inspector.disconnect();
  return found.map(pathOf);
}

// What a specifier may say to reach the file: its path, or by an alias just its name.
function namesOf(file) {
  const paths = [bare(file)];
  if (basename(paths[0]) === "index") paths.push(dirname(file));
  return [...paths, ...paths.map((path) => basename(path))];
}

function bare(path) {
  return path.replace(/\.[cm]?[jt]sx?$/, "");
}

function imported(file, byName, modules) {
  if (!fs.existsSync(file)) return [];
  const text = readFileSync(file, "utf8");
  if (IMPORTS_ANYTHING.test(text)) return modules;
  return [...text.matchAll(SPECIFIER)].flatMap(([, specifier]) => {
    if (specifier.startsWith(".")) {
      const path = resolve(dirname(file), specifier);
      return byName.get(bare(path)) || [path];
    }
    const aliased = byName.get(basename(bare(specifier)).replace(/^#/, "")) || [];
    return [...aliased, ...resolved(specifier, file)];
  });
}

// A package may import itself, or another of its workspace, by name.
function resolved(specifier, file) {
  try {
    return [require("module").createRequire(file).resolve(specifier)];
  } catch (error) {
    return [];
  }
}

module.exports = { ALL_TESTS, Uses };
