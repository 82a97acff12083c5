// Every Node.js process of a watched check loads this first, and it picks the hook for that process.
if (process.env.HARNESS_REPORT && require("worker_threads").isMainThread) {
  const EventEmitter = require("events");
  const { begin } = require("./session.cjs");
  // Runners announce results as events. Emitters are made before they have any, and all pass through here.
  const onEmitter = (listener) => {
    const { init } = EventEmitter;
    EventEmitter.init = function (...args) {
      init.apply(this, args);
      listener(this, this.constructor && this.constructor.name);
    };
  };
  const program = require("path").basename(process.argv[1] || "");
  const named = /^_?(jest|vitest|mocha)(\.[cm]?js)?$/.exec(program);
  const inMocha = /[\\/]mocha[\\/]lib[\\/]cli[\\/]/.test(process.argv[1]); // started again, with options for Node.js
  const runner = named ? named[1] : inMocha ? "mocha" : "node";
  require(`./${runner}.cjs`)({ begin, onEmitter });
}
