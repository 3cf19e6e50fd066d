// An approver takes a run from its plan to its branch.
const assert = require("node:assert/strict");
const fs = require("node:fs/promises");
const { greenlight, inBrowser, inspect, press, see } = require("./browser.cjs");

async function editThePlan(page) {
  await see(page, "This plan widens the sandbox");
  await inspect(page, "plan-gate");
  await page.getByRole("link", { name: "Edit the plan" }).click();
  await page.locator("#title1").fill("Mend the total");
  await page.getByLabel("Hosts, one on each line").fill("");
  await inspect(page, "plan-editor");
  await press(page, "Approve the edited plan");
}

/** The model's command prints what is written to a pipe, and ends when that is closed. */
async function steerTheWork(page) {
  await page.locator("#feed").getByText("executing").waitFor();
  const pipe = await fs.open(process.env.PIPE, "w");
  await pipe.write("counting <b>coins</b>\n");
  await page.locator("#outputs").getByText("counting <b>coins</b>").waitFor();
  await inspect(page, "working");
  await page.getByLabel("Tell the model").fill("Keep it short.");
  await press(page, "Send");
  await page.locator("#feed").getByText("Keep it short.").waitFor();
  await pipe.close();
}

async function sendTheDiffBack(page, otherTab) {
  await page.locator("tr.proof").getByText("unnoticed").waitFor();
  await page.locator("tr.added", { hasText: "return n > 5" }).locator("td").nth(1).click();
  await page.getByLabel("Comment on line 6").last().fill("Why five?");
  await otherTab.locator("#comments").getByText("Why five?").waitFor();
  await page.reload();
  await page.locator("#comments").getByText("Why five?").waitFor();
  await inspect(page, "diff-gate");
  await press(page, "Send back with 1 comment");
}

async function approveTheSecondDiff(page) {
  await page.getByRole("link", { name: "Since you last looked", exact: true }).click();
  await see(page, "This is only what differs");
  assert.deepEqual(await page.locator(".line.added, .line.removed").allInnerTexts(), ["    return n > 5", "    return n > 6"]);
  await page.getByRole("link", { name: "Split" }).click();
  await page.locator("table.split").waitFor();
  await inspect(page, "split");
  await page.getByRole("button", { name: "Approve and deliver" }).dblclick();
  await page.getByRole("heading", { name: "Delivered" }).waitFor();
  await inspect(page, "delivered");
}

inBrowser({ viewport: { width: 1280, height: 800 } }, async (page) => {
  await page.goto(greenlight("open", process.env.RUN));
  await editThePlan(page);
  await steerTheWork(page);
  await see(page, "Your decision");

  // One tab hears that its gate has gone. Another hears nothing, and answers it.
  const told = await page.context().newPage();
  await told.goto(page.url());
  const deaf = await page.context().newPage();
  await deaf.route("**/events*", (route) => route.abort());
  await deaf.goto(page.url());
  await sendTheDiffBack(page, told);
  await see(told, "The diff that you were looking at was sent back");
  assert.ok(await told.getByRole("button", { name: "Approve and deliver" }).isDisabled());
  await page.getByRole("link", { name: "Since you last looked", exact: true }).waitFor();
  await press(deaf, "Approve and deliver");
  await see(deaf, "This page was out of date, so nothing was changed.");
  await told.reload();
  await see(told, "This is the run as it is now.");

  await approveTheSecondDiff(page);
  await page.getByRole("link", { name: "Timeline" }).click();
  await see(page, "Why five?");
  await inspect(page, "timeline");
});
