// Makes Jest, Vitest and Mocha write JUnit XML to the pipe beside this file.
// Node loads it before every program; Jest loads it again, as a reporter.
"use strict";
const fs = require("fs");
const path = require("path");

const pipe = path.join(__dirname, "junit.xml");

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

/** @param {string} home Mocha's folder */
function listenToMocha(home) {
  const { Runner } = require(home);
  const emit = Runner.prototype.emit;
  /**
   * @param {string} event
   * @param {{type: string, file?: string, fullTitle(): string}} test
   * @param {Error} [error]
   */
  Runner.prototype.emit = function (event, test, error) {
    const outcome = { pass: "", fail: "failure", pending: "skipped" }[event];
    if (outcome !== undefined && test.type === "hook") {
      write([testcase("", relative(test.file || "."), "error", String(error && error.stack))]);
    } else if (outcome !== undefined) {
      write([testcase(relative(test.file || "."), test.fullTitle(), outcome, error && String(error.stack))]);
    }
    return emit.apply(this, arguments);
  };
}

function hook() {
  const program = process.argv[1] && fs.existsSync(process.argv[1]) ? fs.realpathSync(process.argv[1]) : "";
  /** @param {string} option */
  const given = (option) => process.argv.some((argument) => argument.startsWith(option));
  /** @param {string[]} options */
  const add = (...options) => process.argv.splice(process.argv.includes("--") ? process.argv.indexOf("--") : process.argv.length, 0, ...options);

  if (process.env.GREENLIGHT_RUNNER) {
    return; // a run that a test makes of its own
  } else if (/\/(jest|jest-cli)\/bin\/jest\.js$|\/react-scripts\/scripts\/test\.js$/.test(program)) {
    add(...(given("--reporters") ? [] : ["--reporters=default"]), "--reporters=" + __filename);
  } else if (program.endsWith("/vitest/vitest.mjs") && !given("--outputFile") && !given("--reporter=junit")) {
    add(...(given("--reporter") ? [] : ["--reporter=default"]), "--reporter=junit", "--outputFile.junit=" + pipe);
  } else if (/\/mocha\/(bin\/_?mocha(\.js)?|lib\/cli\/cli\.js)$/.test(program)) {
    listenToMocha(program.replace(/\/(bin|lib\/cli)\/[^/]*$/, ""));
    return; // it may start itself again, with options for Node
  } else {
    return;
  }
  process.env.GREENLIGHT_RUNNER = "1";
}

try {
  hook();
} catch (error) {
  console.error("greenlight: this runner cannot report each test:", error);
}
