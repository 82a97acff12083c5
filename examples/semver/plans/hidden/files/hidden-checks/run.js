"use strict";
// Runs one gate's cases: node hidden-checks/run.js range D2
// A case is [function, arguments, result], where the result "TypeError" means that one is thrown.

const { inspect, isDeepStrictEqual } = require("node:util");

const [phase, gate] = process.argv.slice(2);
const solution = require(`../src/${phase}.js`);

function outcome(name, inputs) {
  try {
    const result = solution[name](...inputs);
    if (name !== "parse" || !result) return result;
    // The plan lets a parsed version be any object that has these properties.
    const { major, minor, patch, prerelease, build } = result;
    return { major, minor, patch, prerelease, build };
  } catch (error) {
    return error instanceof TypeError ? "TypeError" : error;
  }
}

for (const [name, inputs, wanted] of require(`./${phase}.json`)[gate]) {
  const got = outcome(name, inputs);
  if (got !== wanted && !isDeepStrictEqual(got, wanted)) {
    const call = `${name}(${inputs.map((input) => inspect(input)).join(", ")})`;
    console.error(`${call}: wanted ${inspect(wanted)}, got ${inspect(got)}`);
    process.exitCode = 1;
  }
}
