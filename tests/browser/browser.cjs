// What the scenarios share. tests/browser_test.go starts each with a server and a scripted model.
const assert = require("node:assert/strict");
const { spawnSync } = require("node:child_process");
const path = require("node:path");
const axe = require("axe-core");
const { chromium } = require("playwright-core");

/** Runs greenlight, and gives what it prints. */
function greenlight(...args) {
  return spawnSync(process.env.GREENLIGHT, args, { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] }).stdout.trim();
}

/** Plays a scenario in a new browser. Any script error or breach of the content security policy fails it. */
async function inBrowser(options, play) {
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
  const context = await browser.newContext(options);
  context.setDefaultTimeout(120_000);
  const faults = [];
  context.on("weberror", (event) => faults.push(event.error().message));
  context.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
  context.on("request", (request) => request.url().startsWith("http://127.0.0.1:") || faults.push(`loads ${request.url()}`));
  const page = await context.newPage();
  try {
    await play(page);
    assert.deepEqual(faults, []);
  } catch (error) {
    console.error(error, faults, await page.locator("body").innerText());
    process.exitCode = 1;
  }
  await browser.close();
}

/** Holds a page to axe and to the width of its window, in light and in dark. With SCREENSHOTS set, it saves both there. */
async function inspect(page, name) {
  await page.evaluate(axe.source);
  await inspectIn("light", page, name);
  await inspectIn("dark", page, name);
  const overflow = await page.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth);
  assert.equal(overflow, 0, `${name} is wider than its window`);
}

async function inspectIn(colorScheme, page, name) {
  await page.emulateMedia({ colorScheme });
  if (process.env.SCREENSHOTS) {
    await page.screenshot({ path: path.join(process.env.SCREENSHOTS, `${name}-${colorScheme}.png`), fullPage: true });
  }
  const { violations } = await page.evaluate(() => window.axe.run({ preload: false }));
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  const found = serious.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`));
  assert.deepEqual(found, [], `${name}, ${colorScheme}`);
}

const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
const see = (page, text) => page.getByText(text).first().waitFor();

module.exports = { greenlight, inBrowser, inspect, press, see };
