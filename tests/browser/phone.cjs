// Someone on a phone signs in, starts a run and takes it through its gates, partly by keyboard.
const assert = require("node:assert/strict");
const { greenlight, inBrowser, inspect, press, see } = require("./browser.cjs");

/** Presses Tab until something has the focus, and then Enter. */
async function reachByKeyboard(page, target, tabsLeft = 60) {
  assert.ok(tabsLeft > 0, "the Tab key never reaches it");
  await page.keyboard.press("Tab");
  if (await target.evaluate((element) => element === document.activeElement)) await page.keyboard.press("Enter");
  else await reachByKeyboard(page, target, tabsLeft - 1);
}

async function signIn(page) {
  await page.goto(process.env.PAGE);
  await inspect(page, "phone-sign-in");
  await page.getByLabel("Token").fill(process.env.TOKEN);
  await page.keyboard.press("Enter");
  await see(page, "No runs yet");
  await inspect(page, "phone-empty");
}

async function startARun(page) {
  await page.getByRole("link", { name: "Start a run on a git URL" }).click();
  await page.getByLabel("Git URL").fill("not a URL");
  await page.getByLabel("Task").fill("Greet <img src=x onerror=alert(1)>");
  await press(page, "Start the run");
  await see(page, "Nothing was changed");
  await inspect(page, "phone-start");
  await page.getByLabel("Git URL").fill(process.env.REPO);
  await press(page, "Start the run");
  await page.getByRole("heading", { name: "Greet <img src=x onerror=alert(1)>" }).waitFor();
}

async function answerAndApprove(page) {
  await see(page, "Which greeting?");
  await inspect(page, "phone-question");
  await page.getByLabel("Your answer").fill("Hello.");
  await press(page, "Answer and continue");
  await see(page, "Approve the plan");
  await page.goto(process.env.PAGE);
  await inspect(page, "phone-inbox");
  await reachByKeyboard(page, page.locator("#waiting a").first());
  await see(page, "Approve the plan");
  await inspect(page, "phone-plan-gate");
  await reachByKeyboard(page, page.getByRole("button", { name: "Approve the plan" }));
}

async function reviewALongDiff(page) {
  await see(page, "Your decision");
  await reachByKeyboard(page, page.locator(".add").first(), 100);
  await page.keyboard.type("Fine.");
  await page.locator("#comments").getByText("Fine.").waitFor();
  await page.locator(".tree").getByRole("link", { name: "greeting" }).click();
  await page.locator("[data-path=greeting] .line.added").getByText("hello").waitFor();
  await inspect(page, "phone-diff-gate");
}

async function refreshAndFollowUp(page) {
  await see(page, "1 commit behind main");
  await press(page, "Merge the base and verify");
  await see(page, "up to date");
  await press(page, "Approve and deliver");
  await page.getByLabel("Follow up").fill("Greet again");
  await press(page, "Start");
  await see(page, "Approve the plan");
}

async function loseTheConnection(page) {
  const id = page.url().match(/runs\/(\w+)/)[1];
  await page.goto(process.env.PAGE);
  await page.locator("#waiting").getByText("Greet again").waitFor();
  await page.context().setOffline(true);
  await see(page, "The connection is lost");
  greenlight("cancel", id);
  await page.context().setOffline(false);
  await page.locator("#finished").getByText("Greet again").waitFor();
  assert.equal(await page.locator("#connection").innerText(), "");
}

inBrowser({ viewport: { width: 375, height: 740 }, hasTouch: true, isMobile: true }, async (page) => {
  await signIn(page);
  await startARun(page);
  await answerAndApprove(page);
  await reviewALongDiff(page);
  await refreshAndFollowUp(page);
  await loseTheConnection(page);
});
