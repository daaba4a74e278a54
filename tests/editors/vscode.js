// Plays a user of VS Code for test_vscode.py, and prints what they saw as JSON.

const fs = require("node:fs");
const path = require("node:path");
const { chromium } = require("../../vscode-extension/node_modules/playwright-core");

const [scenario, executablePath, port, source, pictures] = process.argv.slice(2);
const STATUS = '[id="piclint.piclint.build"]';
const SQUIGGLE = ".monaco-editor .squiggly-error, .monaco-editor .squiggly-warning";

async function text(locator) {
  return (await locator.first().innerText()).replace(/\s+/g, " ").trim();
}

async function pick(page, label) {
  await page.locator(".quick-input-widget input").fill(label);
  await page.locator(".quick-input-list .monaco-list-row.focused", { hasText: label.replace(">", "") }).waitFor();
  await page.keyboard.press("Enter");
}

async function command(page, title) {
  await page.keyboard.press("F1");
  await pick(page, `>${title}`);
}

async function fix(page) {
  await page.locator(SQUIGGLE).first().waitFor();
  const restricted = await page.locator('[id="status.workspaceTrust"]', { hasText: "Restricted" }).isVisible();
  const guessed = await text(page.locator(STATUS));
  await page.click(STATUS);
  await pick(page, "i386");
  const chosen = await text(page.locator(STATUS, { hasNotText: "x86-64" }));

  await page.keyboard.press("Control+b"); // the side bar only crowds the picture
  await page.click('[id="status.problems"]');
  const row = page.locator(".markers-panel .monaco-list-row", { hasText: "absolute-address" });
  const problem = await text(row);
  await row.dblclick();
  await page.waitForSelector(".editor-instance .monaco-editor.focused");
  const line = page.locator(".view-line", { hasText: "pmullw" });
  const colours = [];
  for (const word of ["pmullw", "gain", "%%mm0"]) {
    colours.push(await line.locator("span > span", { hasText: word }).evaluate((span) => getComputedStyle(span).color));
  }
  await page.keyboard.press("Control+Period");
  await page.waitForSelector(".action-widget .monaco-list-row");
  await page.screenshot({ path: path.join(pictures, "quick-fix.png") });
  await page.keyboard.press("Enter"); // an overlay blocks clicks
  await page.waitForSelector(".tab.dirty");
  await page.locator(SQUIGGLE).waitFor({ state: "detached" });
  await page.keyboard.press("Control+s");
  await page.waitForSelector(".tab.dirty", { state: "detached" });
  return { restricted, guessed, chosen, problem, colours, ...(await write(page)) };
}

async function recover(page) {
  const complaint = await text(page.locator(".notification-toast", { hasText: "Python" }));
  await page.getByRole("button", { name: "Open Settings" }).click();
  const setting = await text(page.locator(".settings-editor .setting-item-label", { hasText: "Interpreter" }));
  await page.keyboard.press("Escape");
  await command(page, "piclint: Check the Workspace");
  const again = await text(page.locator(".notification-toast", { hasText: "Python" }));
  await command(page, "View: Close All Editors");
  await open(page, "scale.c");
  const folder = path.dirname(source);
  fs.symlinkSync(path.join(folder, "../python/bin/python3"), path.join(folder, "python"));
  await command(page, "piclint: Restart the Server");
  await page.locator(SQUIGGLE).first().waitFor();
  await command(page, "piclint: Check the Workspace");
  const summary = await text(page.locator(".notification-toast", { hasText: "in 1 file" }));
  const stale = await page.locator(".notification-toast", { hasText: "Python" }).count();
  return { complaint, setting, again, summary, stale };
}

async function open(page, name) {
  await page.keyboard.press("Control+p");
  await pick(page, name);
  await page.locator(".tab.active", { hasText: name }).waitFor();
  await page.waitForSelector(".editor-instance .monaco-editor.focused");
}

async function suggestion(page, typed, wanted) {
  await page.keyboard.type(typed, { delay: 100 });
  return text(page.locator(".suggest-widget.visible .monaco-list-row", { hasText: wanted }));
}

/** While the editor is still open from `fix`, since starting it takes most of the time. */
async function write(page) {
  const hinted = await text(page.locator(".view-line", { hasText: /movq\s+%%mm0.*samples/ }));
  await page.locator(".view-line", { hasText: "emms" }).click();
  for (const key of ["Control+j", "End", "ArrowLeft"]) {
    await page.keyboard.press(key);
  }
  const mnemonic = await suggestion(page, "; pre", "prefetch");
  await page.keyboard.press("Escape");
  const operand = await suggestion(page, "fetcht0 64(%", "samples");
  await page.screenshot({ path: path.join(pictures, "completion.png") });
  await page.keyboard.press("Escape");

  await open(page, "table.asm");
  await page.locator(SQUIGGLE).first().waitFor();
  await page.keyboard.press("Control+End");
  await page.keyboard.type("mov ecx, [table]");
  await page.locator(SQUIGGLE).nth(1).waitFor();
  await page.keyboard.press("Escape");
  await page.keyboard.press("ArrowLeft");
  await page.keyboard.press("ArrowLeft");
  await command(page, "Show or Focus Hover");
  const nasm = await text(page.locator(".monaco-hover", { hasText: "table" }));
  return { hinted, mnemonic, operand, nasm };
}

async function main() {
  const args = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  const browser = await chromium.launch({ executablePath, args });
  const page = await browser.newPage({ viewport: { width: 1000, height: 700 } });
  page.setDefaultTimeout(120_000);
  try {
    const payload = JSON.stringify([["openFile", `vscode-remote://127.0.0.1:${port}${source}`]]);
    await page.goto(`http://127.0.0.1:${port}/?${new URLSearchParams({ folder: path.dirname(source), payload })}`);
    console.log(JSON.stringify(await { fix, recover }[scenario](page)));
  } finally {
    await page.screenshot({ path: path.join(pictures, `${scenario}-end.png`) });
    await browser.close();
  }
}

main();
