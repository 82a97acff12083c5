"use strict";
// Versions as Semantic Versioning 2.0.0 defines them: reading and ordering.

const NUMBER = "(0|[1-9][0-9]*)";
const IDENTIFIERS = "([0-9A-Za-z-]+(?:\\.[0-9A-Za-z-]+)*)";
const VERSION = new RegExp(`^${NUMBER}\\.${NUMBER}\\.${NUMBER}(?:-${IDENTIFIERS})?(?:\\+${IDENTIFIERS})?$`);

/** The parts of a version, or null when `text` is not one. */
function parse(text) {
  const match = typeof text === "string" && VERSION.exec(text);
  if (!match) return null;
  const [major, minor, patch] = match.slice(1, 4).map(Number);
  const [labels, build] = match.slice(4).map((part) => (part ? part.split(".") : []));
  if (labels.some((label) => /^0[0-9]+$/.test(label))) return null;
  const prerelease = labels.map((label) => (/^[0-9]+$/.test(label) ? Number(label) : label));
  return { major, minor, patch, prerelease, build };
}

function parseOrThrow(text) {
  const version = parse(text);
  if (!version) throw new TypeError(`not a version: ${JSON.stringify(text)}`);
  return version;
}

/** The text of a parsed version, without its build metadata. */
function format({ major, minor, patch, prerelease }) {
  return `${major}.${minor}.${patch}${prerelease.length ? "-" : ""}${prerelease.join(".")}`;
}

function sign(a, b) {
  if (a === b) return 0;
  return a < b ? -1 : 1;
}

function orderCores(a, b) {
  return sign(a.major, b.major) || sign(a.minor, b.minor) || sign(a.patch, b.patch);
}

function orderPrereleases(a, b) {
  // No identifiers at all is a release, which comes last. Otherwise the shorter list comes first.
  if (!a.length || !b.length) return sign(b.length, a.length);
  for (const [index, label] of a.slice(0, b.length).entries()) {
    const result = sign(typeof label === "string", typeof b[index] === "string") || sign(label, b[index]);
    if (result) return result;
  }
  return sign(a.length, b.length);
}

/** -1, 0 or 1, for two parsed versions. */
function order(a, b) {
  return orderCores(a, b) || orderPrereleases(a.prerelease, b.prerelease);
}

function compare(a, b) {
  return order(parseOrThrow(a), parseOrThrow(b));
}

module.exports = { compare, format, order, orderCores, parse, parseOrThrow };
