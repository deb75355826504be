// Has jest, vitest and mocha write each test's outcome to `reports/`, beside this file. node loads
// it through NODE_OPTIONS into every process of a check, and mocha once more as a root hook.
"use strict";

const fs = require("fs");
const path = require("path");

/**
 * @typedef {{ title: string, file?: string, state?: string, titlePath(): string[] }} MochaTest
 * @typedef {{ test: { parent: { eachTest(visit: (test: MochaTest) => void): void } } }} MochaContext
 */

/** @returns {string} */
function newReport() {
  fs.mkdirSync(path.join(__dirname, "reports"), { recursive: true });
  return path.join(__dirname, "reports", `node-${process.pid}-${process.hrtime.bigint()}.json`);
}

/**
 * @param {string} runner
 * @param {string[]} given
 * @returns {string[] | undefined}
 */
function optionsFor(runner, given) {
  /** @param {string} start */
  const has = (start) => given.some((word) => word.startsWith(start));
  if (runner === "jest" && !has("--json") && !has("--outputFile")) {
    return ["--json", `--outputFile=${newReport()}`];
  } else if (runner === "vitest" && !has("--outputFile") && !given.includes("json") && !has("--reporter=json")) {
    const usual = has("--reporter") ? [] : ["--reporter=default"];
    return [...usual, "--reporter=json", `--outputFile.json=${newReport()}`];
  } else if (runner === "mocha" || runner === "_mocha") {
    return [`--require=${__filename}`];
  }
}

// deno loads this too, and lets it read neither the arguments nor the environment.
const runner = "Deno" in globalThis ? "" : path.parse(process.argv[1] ?? "").name;
// A runner that a test starts is that test's own business.
const options = !runner || process.env.WAYPOST_IN_TESTS ? undefined : optionsFor(runner, process.argv.slice(2));
if (options) {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...options);
  process.env.WAYPOST_IN_TESTS = "1";
}

exports.mochaHooks = {
  /** @this {MochaContext} */
  afterAll() {
    /** @type {object[]} */
    const tests = [];
    this.test.parent.eachTest((test) => {
      const place = [test.file, ...test.titlePath().slice(0, -1)].join(" > ");
      const outcome = test.state === "passed" || test.state === "failed" ? test.state : "skipped";
      tests.push({ place, name: test.title, outcome });
    });
    fs.writeFileSync(newReport(), JSON.stringify(tests));
  },
};
