// Ways into a runner that offers none.
const fs = require("fs"); // Yarn may yet replace its functions
const { dirname } = require("path");

// Runners announce results as events. Emitters are made before they have any, and all pass through here.
exports.onEmitter = (listener) => {
  const EventEmitter = require("events");
  const { init } = EventEmitter;
  EventEmitter.init = function (...args) {
    init.apply(this, args);
    listener(this, this.constructor && this.constructor.name);
  };
};

// Calls the listener with the first module whose path matches, once it has loaded.
exports.onModule = (pattern, listener) => {
  const { prototype } = require("module");
  const { load } = prototype;
  let found = false;
  function loadAndTell(file, ...rest) {
    const loaded = load.call(this, file, ...rest);
    if (found || !pattern.test(file)) return loaded;
    found = true;
    if (prototype.load === loadAndTell) prototype.load = load;
    try {
      listener(this, file);
    } catch (error) {
      // It is not made as we thought, so it runs without us.
    }
    return loaded;
  }
  prototype.load = loadAndTell;
};

// The listener gets the arguments of each call as a list, which it may change, and the call's `this`.
exports.before = (owner, method, listener) => {
  owner[method] = new Proxy(owner[method], {
    apply(original, self, args) {
      listener(args, self);
      return Reflect.apply(original, self, args);
    },
  });
};

// Of the package that holds this file. Empty if that cannot be told.
exports.versionOf = (file) => {
  try {
    for (let folder = dirname(fs.realpathSync(file)); folder !== "/"; folder = dirname(folder)) {
      if (!fs.existsSync(`${folder}/package.json`)) continue;
      const { version } = JSON.parse(fs.readFileSync(`${folder}/package.json`, "utf8"));
      if (version) return version;
    }
  } catch (error) {
    // It counts as a version that we do not know.
  }
  return "";
};

// A script's address as a path, without the query that loaders add.
exports.pathOf = (address) => {
  const text = String(address);
  return text.startsWith("file://") ? require("url").fileURLToPath(text) : text.replace(/\?[^/]*$/, "");
};
