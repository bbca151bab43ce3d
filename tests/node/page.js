// Drives a report in Chromium, wide and narrow, and leaves screenshots beside it: node page.js FILE MUTANTS
const assert = require("node:assert/strict"), { pathToFileURL } = require("node:url"), { chromium } = require("playwright-core");
const [file, total] = [process.argv[2], Number(process.argv[3])];

async function check(browser, name, width) {
  const page = await browser.newPage({ viewport: { width, height: 900 }, offline: true }), troubles = [];
  page.on("pageerror", error => troubles.push(error.message));
  page.on("console", message => troubles.push(message.text()));
  page.on("request", request => request.isNavigationRequest() || troubles.push(request.url()));
  await page.goto(pathToFileURL(file).href);
  const count = async () => Number((await page.textContent("#count")).split(" ")[0].replaceAll(",", ""));
  const tabTo = async selector => {
    for (let presses = 0; !(await page.evaluate(own => document.activeElement.matches(own), selector)); presses++) {
      assert.ok(presses < 300, `the keyboard does not reach ${selector}`);
      await page.keyboard.press("Tab");
    }
  };

  assert.ok((await page.locator("#summary h2").first().boundingBox()).y < 300, "the findings are out of view");
  await tabTo("#suites summary");
  const wasShown = await page.locator("#suites table").first().isVisible();
  for (const isShown of [!wasShown, wasShown]) {
    await page.keyboard.press("Enter");
    assert.equal(await page.locator("#suites table").first().isVisible(), isShown);
  }

  if (await page.locator("#classes").count()) {
    assert.ok(await page.locator("#featured .value").first().isVisible());
    await tabTo(".gallery summary");
    await page.keyboard.press("Enter");
    await page.locator(".gallery .value rect").first().waitFor();
    assert.match(await page.locator(".gallery .value").first().getAttribute("aria-label"), /^self/);
  }

  assert.ok(await count() < total, "only live mutants are shown at first");
  while (await page.locator("#statuses input:not(:checked)").count()) {
    await tabTo("#statuses input:not(:checked)");
    await page.keyboard.press("Space");
  }
  assert.equal(await count(), total);
  assert.equal(await page.locator(".mutant").count(), Math.min(total, 200));
  if (total > 400) {
    await page.click("#more");
    assert.equal(await page.locator(".mutant").count(), 400);
    await page.focus("#file");
  }

  await tabTo("#operator");
  await page.keyboard.type("ret");
  const returns = await count();
  assert.ok(returns > 0 && returns < total);
  await tabTo(".killed summary");
  await page.keyboard.press("Enter");
  assert.match(await page.locator(".mutant[open]").innerText(), /Killed by: \S/);

  await page.evaluate(() => document.querySelectorAll("details:not(.mutant)").forEach(details => details.open = true));
  await page.waitForFunction(() => !document.querySelector(".gallery .tests:empty"));
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "the page scrolls sideways");
  await page.screenshot({ path: `${name}.png`, fullPage: true, clip: { x: 0, y: 0, width, height: 5000 } });
  await page.fill("#search", "no such words");
  assert.equal(await count(), 0);
  assert.deepEqual([troubles, await page.evaluate(() => window.broken)], [[], undefined]);
}

chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" }).then(async browser => {
  try {
    await check(browser, "wide", 1280);
    await check(browser, "narrow", 375);
  } finally {
    await browser.close();
  }
});
