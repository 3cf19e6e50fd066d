// Makes Jest, Vitest and Mocha write JUnit XML to the pipe beside this file.
// Node loads it before every program; Jest loads it again, as a reporter.
"use strict";
const fs = require("fs");
const path = require("path");

const pipe = path.join(__dirname, "junit.xml");
// A proof may ask for some of the tests, or for no more after a failure.
const selection = process.env.GREENLIGHT_NODE_TESTS;
const stopEarly = Boolean(process.env.GREENLIGHT_STOP_EARLY);

/** @param {string} text */
const escape = (text) => text.replace(/[<>&"]/g, (c) => `&#${c.charCodeAt(0)};`);

/**
 * A case with no owner stands for a whole file.
 * @param {string} owner
 * @param {string} name
 * @param {string} outcome "failure", "error", "skipped", or "" for a pass
 */
function testcase(owner, name, outcome, message = "") {
  const body = outcome && `<${outcome}>${escape(message.slice(0, 4000))}</${outcome}>`;
  return `<testcase classname="${escape(owner)}" name="${escape(name)}">${body}</testcase>`;
}

/** @param {string[]} cases */
const write = (cases) => fs.appendFileSync(pipe, `<testsuite>${cases.join("")}</testsuite>`);

/** @param {string} file */
const relative = (file) => path.relative(process.cwd(), file);

module.exports = class JestReporter {
  /**
   * @param {unknown} _test
   * @param {{testFilePath: string, testExecError?: object, failureMessage?: string,
   *   testResults: {fullName: string, status: string, failureMessages: string[]}[]}} result
   */
  onTestResult(_test, result) {
    const file = relative(result.testFilePath);
    const cases = result.testResults.map(({ fullName, status, failureMessages }) =>
      testcase(file, fullName, status === "passed" ? "" : status === "failed" ? "failure" : "skipped", failureMessages.join("\n")),
    );
    write(result.testExecError ? [...cases, testcase("", file, "error", result.failureMessage)] : cases);
  }
};

/** Adds the reporter once Jest has read its settings. On the command line it would displace the project's own. */
function listenToJest() {
  /** @param {{globalConfig: {reporters?: unknown[]}}} settings */
  const withReporter = (settings) => {
    const reporters = [...(settings.globalConfig.reporters || [["default", {}]]), [__filename, {}]];
    const asked = { ...(selection && { testNamePattern: selection }), ...(stopEarly && { bail: 1 }) };
    return { ...settings, globalConfig: Object.freeze({ ...settings.globalConfig, ...asked, reporters }) };
  };
  /** @type {any} */
  const loader = require("module");
  const load = loader._load;
  /** @param {string} request */
  loader._load = function (request) {
    const loaded = load.apply(this, arguments);
    if (request !== "jest-config" || !loaded.readConfigs) {
      return loaded;
    }
    /** @param {unknown[]} options */
    const readConfigs = (...options) => {
      const settings = loaded.readConfigs(...options);
      return settings.then ? settings.then(withReporter) : withReporter(settings);
    };
    return Object.create(loaded, { readConfigs: { value: readConfigs, enumerable: true } });
  };
}

/** @param {string} home Vitest's folder */
function listenToVitest(home) {
  const end = process.argv.includes("--") ? process.argv.indexOf("--") : process.argv.length;
  const asked = selection ? ["--testNamePattern=" + selection] : [];
  process.argv.splice(end, 0, "--reporter=" + path.join(__dirname, "vitest-reporter.mjs"), ...asked);
  process.env.GREENLIGHT_VITEST = home;
}

/** @param {string} home Mocha's folder */
function listenToMocha(home) {
  const { Runner } = require(home);
  const emit = Runner.prototype.emit;
  /** @type {unknown} the runner of the check's own tests, as against those that a test makes */
  let outermost;
  /**
   * @param {string} event
   * @param {{type: string, file?: string, fullTitle(): string}} test
   * @param {Error} [error]
   */
  Runner.prototype.emit = function (event, test, error) {
    if (event === "start" && !outermost) {
      outermost = this;
      if (selection) {
        this.grep(new RegExp(selection));
      }
      process.env.GREENLIGHT_RUNNER = "1"; // not before, as Mocha may start itself again with options for Node
    }
    const outcome = this === outermost ? { pass: "", fail: "failure", pending: "skipped" }[event] : undefined;
    if (outcome !== undefined && test.type === "hook") {
      write([testcase("", relative(test.file || "."), "error", String(error && error.stack))]);
    } else if (outcome !== undefined) {
      write([testcase(relative(test.file || "."), test.fullTitle(), outcome, error && String(error.stack))]);
    }
    return emit.apply(this, arguments);
  };
}

function hook() {
  if (process.env.GREENLIGHT_RUNNER) {
    return; // a run that a test makes of its own
  }
  const program = process.argv[1] && fs.existsSync(process.argv[1]) ? fs.realpathSync(process.argv[1]) : "";
  if (/\/(jest|jest-cli)\/bin\/jest\.js$|\/react-scripts\/scripts\/test\.js$/.test(program)) {
    listenToJest();
    process.env.GREENLIGHT_RUNNER = "1";
  } else if (program.endsWith("/vitest/vitest.mjs")) {
    listenToVitest(path.dirname(program));
    process.env.GREENLIGHT_RUNNER = "1";
  } else if (/\/mocha\/(bin\/_?mocha(\.js)?|lib\/cli\/cli\.js)$/.test(program)) {
    listenToMocha(program.replace(/\/(bin|lib\/cli)\/[^/]*$/, ""));
  }
}

try {
  hook();
} catch (error) {
  console.error("greenlight: this runner cannot report each test:", error);
}
