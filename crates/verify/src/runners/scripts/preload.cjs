// Has jest, vitest and mocha write each test's outcome to `reports/`, beside this file. node loads
// it through NODE_OPTIONS into every process of a check, and mocha once more as a root hook.
"use strict";

const fs = require("fs");
const path = require("path");

/**
 * @typedef {{ title: string, parent?: MochaSuite, eachTest(visit: (test: MochaTest) => void): void }} MochaSuite
 * @typedef {{ title: string, parent?: MochaSuite, file?: string, state?: string }} MochaTest
 * @typedef {{ suite: MochaSuite, once(event: string, listener: () => void): void }} MochaRunner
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

/**
 * @param {MochaSuite | undefined} suite
 * @returns {string[]}
 */
function titlesOf(suite) {
  return suite && suite.parent ? [...titlesOf(suite.parent), suite.title] : [];
}

/** @param {MochaSuite} root */
function reportMocha(root) {
  /** @type {object[]} */
  const tests = [];
  root.eachTest((test) => {
    const place = [test.file, ...titlesOf(test.parent)].join(" > ");
    const outcome = test.state === "passed" || test.state === "failed" ? test.state : "skipped";
    tests.push({ place, name: test.title, outcome });
  });
  fs.writeFileSync(newReport(), JSON.stringify(tests));
}

exports.mochaHooks = {
  /** @this {{ test: { parent: MochaSuite } }} */
  afterAll() {
    reportMocha(this.test.parent);
  },
};

/**
 * Before version 7.2, mocha has no root hooks. Its runner is asked instead.
 * @param {string} file The program, or a folder that it is in.
 */
function followOldMocha(file) {
  const folder = path.dirname(file);
  const manifest = path.join(folder, "package.json");
  if (!fs.existsSync(manifest)) {
    if (folder !== file) followOldMocha(folder);
    return;
  }
  const { name, version } = require(manifest);
  if (name !== "mocha" || parseInt(version, 10) >= 8) return;
  const Mocha = require(folder);
  if (Mocha.prototype.rootHooks) return;
  const { prototype } = Mocha.Runner;
  const { run } = prototype;
  /**
   * @this {MochaRunner}
   * @param {unknown[]} given
   */
  prototype.run = function (...given) {
    this.once("end", () => reportMocha(this.suite));
    return run.apply(this, given);
  };
}

// Also in the second process that mocha may start. That has another name, and gets the option respelt.
if (runner && process.argv.some((word) => word.endsWith(__filename)) && fs.existsSync(process.argv[1])) {
  followOldMocha(fs.realpathSync(process.argv[1]));
}
