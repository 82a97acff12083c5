"use strict";
// Ranges. Every shorthand is rewritten into plain comparators, each an [operator, version] pair.

const { order, orderCores, parse, parseOrThrow } = require("./version.js");

const ORDERS = { "<": [-1], "<=": [-1, 0], "=": [0], ">=": [0, 1], ">": [1] };

function version([major = 0, minor = 0, patch = 0], prerelease = []) {
  return { major, minor, patch, prerelease };
}

/** The numbers that a full or partial version gives, and the version with zeros for the others. */
function readPartial(text) {
  const full = parse(text);
  if (full) return { numbers: [full.major, full.minor, full.patch], low: full };
  const parts = text.split(".");
  while (/^[xX*]$/.test(parts.at(-1))) parts.pop();
  if (text.split(".").length > 3 || !parts.every((part) => /^(0|[1-9][0-9]*)$/.test(part))) {
    throw new TypeError(`not a version in a range: ${JSON.stringify(text)}`);
  }
  const numbers = parts.map(Number);
  return { numbers, low: version(numbers) };
}

/** The numbers of the first version that differs within the first `count` of `numbers`. */
function bump(numbers, count = numbers.length) {
  return [...numbers.slice(0, count - 1), numbers[count - 1] + 1];
}

/** "-0" is the lowest prerelease, so this keeps out the bound's prereleases too. */
function below(numbers) {
  return ["<", version(numbers, [0])];
}

function comparators(operator, text) {
  const { numbers, low } = readPartial(text);
  if (!numbers.length) return operator === "<" || operator === ">" ? [below([])] : [];
  const upTo = (count) => [[">=", low], below(bump(numbers, count))];
  if (operator === "~") return upTo(Math.min(numbers.length, 2));
  if (operator === "^") return upTo(numbers.findIndex((number) => number > 0) + 1 || numbers.length);
  if (numbers.length === 3 || operator === ">=") return [[operator, low]];
  if (operator === ">") return [[">=", version(bump(numbers))]];
  if (operator === "<") return [below(numbers)];
  if (operator === "<=") return [below(bump(numbers))];
  return upTo(numbers.length);
}

function readSet(text) {
  const hyphen = /^(\S+) +- +(\S+)$/.exec(text);
  if (hyphen) return [...comparators(">=", hyphen[1]), ...comparators("<=", hyphen[2])];
  const terms = [...text.matchAll(/(?:([<>]=?|[=~^]) *)?([^ ]+)/g)];
  return terms.flatMap(([, operator = "=", partial]) => comparators(operator, partial));
}

/** A range as a list of sets, each a list of comparators. */
function readRange(text) {
  if (typeof text !== "string") throw new TypeError(`not a range: ${JSON.stringify(text)}`);
  return text.split("||").map((set) => readSet(set.trim()));
}

function inSet(candidate, set) {
  const invited = set.some(([, bound]) => bound.prerelease.length && orderCores(candidate, bound) === 0);
  if (candidate.prerelease.length && !invited) return false;
  return set.every(([operator, bound]) => ORDERS[operator].includes(order(candidate, bound)));
}

/** Whether a parsed version is in a range that `readRange` has read. */
function inRange(candidate, sets) {
  return sets.some((set) => inSet(candidate, set));
}

function satisfies(text, range) {
  return inRange(parseOrThrow(text), readRange(range));
}

module.exports = { inRange, readRange, satisfies };
