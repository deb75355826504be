// A repository with a plan, a scripted agent, a running waypost and a page in Chromium.
// `cargo xtask page-test` sets WAYPOST and CHROMIUM, and SCREENSHOTS if it is to keep pictures.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

import axe from "axe-core";
import { chromium } from "playwright-core";

/** @import { TestContext } from "node:test" */
/** @import { Browser, Page } from "playwright-core" */

const { WAYPOST = "waypost", CHROMIUM, SCREENSHOTS, PATH = "" } = process.env;
/** The only programs that waypost can reach, so never a real coding agent. */
const TOOLS = "cat chmod cp env git grep kill mkdir printf ps rm seq sh sleep test touch true";
const DESKTOP = { width: 1280, height: 900 };
const PHONE = { width: 375, height: 740 };

export function startBrowser() {
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
  return chromium.launch({ executablePath: CHROMIUM, args });
}

/**
 * @param {string} what
 * @param {() => unknown} holds
 */
export async function eventually(what, holds) {
  const deadline = Date.now() + 60_000;
  while (!(await holds())) {
    assert.ok(Date.now() < deadline, `never happened: ${what}`);
    await sleep(20);
  }
}

export class Bench {
  /** @type {(() => unknown)[]} */
  #cleanups = [];

  /** @param {TestContext} test */
  constructor(test) {
    this.top = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "waypost-page-")));
    this.root = path.join(this.top, "work");
    const home = path.join(this.top, "home");
    this.env = { HOME: home, PATH: path.join(this.top, "bin"), TMPDIR: this.top, GIT_CONFIG_NOSYSTEM: "1" };
    this.write("../home/.gitconfig", "[user]\nname = Ada\nemail = ada@example.test\n[init]\ndefaultBranch = main\n");
    fs.mkdirSync(this.root, { recursive: true });
    fs.mkdirSync(this.env.PATH);
    for (const name of TOOLS.split(" ")) {
      const found = PATH.split(":").map((folder) => path.join(folder, name)).find(fs.existsSync);
      if (found) fs.symlinkSync(found, path.join(this.env.PATH, name));
    }
    test.after(async () => {
      for (const cleanup of this.#cleanups.reverse()) await cleanup();
      fs.rmSync(this.top, { recursive: true });
    });
  }

  /**
   * @param {string} file
   * @param {string} text
   */
  write(file, text) {
    fs.mkdirSync(path.dirname(path.join(this.root, file)), { recursive: true });
    fs.writeFileSync(path.join(this.root, file), text);
  }

  /**
   * Empty if there is no such file.
   * @param {string} file
   */
  read(file) {
    const whole = path.join(this.root, file);
    return fs.existsSync(whole) ? fs.readFileSync(whole, "utf8") : "";
  }

  /** @param {string[]} words */
  git(...words) {
    return execFileSync("git", words, { cwd: this.root, env: this.env, encoding: "utf8" });
  }

  /** @param {string[]} words */
  waypost(...words) {
    return execFileSync(WAYPOST, words, { cwd: this.root, env: this.env, encoding: "utf8" });
  }

  /**
   * Commits a project. The agent's script finds its prompt in `$prompt`, which is kept as `../prompt-STEP`,
   * and `hold NAME` makes it wait until the test writes `../NAME`.
   * @param {{ steps: string, agent?: string, settings?: object, slug?: string, name?: string }} project
   */
  project({ steps, agent = "", settings = {}, slug = "shop", name = "Web shop" }) {
    const start = `TOP='${this.top}'; prompt=$TOP/prompt-$WAYPOST_GOAL; cat >"$prompt"
      hold() { for _ in $(seq 6000); do [ -e "$TOP/$1" ] && break; sleep 0.05; done; }`;
    this.write("../agent.sh", `${start}\n${agent}\n`);
    const implementer = { command: ["sh", path.join(this.top, "agent.sh")] };
    this.write(".supervisor/project.json", JSON.stringify({ schemaVersion: 1, implementer, ...settings }));
    this.write(`projects/${slug}/PROJECT.md`, `---\nowner: ada\ngoal: People can order tea\n---\n# ${name}\n`);
    this.write(`projects/${slug}/PLAN.md`, `# Plan\n\n## Steps\n\n${steps}`);
    this.git("init", "--quiet");
    this.git("add", "--all");
    this.git("commit", "--quiet", "--message", "Start");
  }

  /**
   * Starts a command that serves the page.
   * @param {string[]} words
   */
  async serve(...words) {
    const child = spawn(WAYPOST, words, { cwd: this.root, env: this.env });
    let log = "";
    child.stderr.on("data", (text) => (log += text));
    const ended = once(child, "close").then(([status]) => status);
    this.#cleanups.push(() => (child.kill("SIGINT"), ended));
    const line = once(createInterface(child.stdout), "line").then(([first]) => String(first));
    const url = await Promise.race([line, ended.then(() => "")]);
    assert.ok(url, log);
    return { url, child, ended };
  }

  /**
   * Opens the page. The test fails if a script throws, breaks the policy or asks another host.
   * @param {Browser} browser
   * @param {string} url
   */
  async open(browser, url) {
    const context = await browser.newContext({ viewport: DESKTOP });
    const page = await context.newPage();
    /** @type {string[]} */
    const faults = [];
    page.on("pageerror", (error) => faults.push(String(error)));
    page.on("console", (it) => it.text().includes("Content Security Policy") && faults.push(it.text()));
    page.on("request", (it) => it.url().startsWith(url) || faults.push(it.url()));
    page.on("dialog", (it) => void it.accept());
    this.#cleanups.push(async () => {
      // For a test that has failed.
      if (SCREENSHOTS) await page.screenshot({ path: path.join(SCREENSHOTS, "last.png"), fullPage: true });
      await context.close();
    });
    this.faults = faults;
    await page.goto(url);
    return page;
  }

  /**
   * Holds the page, light on a desktop and dark on a phone, to axe's rules and to the screen's width.
   * @param {Page} page
   * @param {string} name
   */
  async inspect(page, name) {
    await page.evaluate(axe.source);
    for (const [size, colorScheme] of /** @type {const} */ ([[PHONE, "dark"], [DESKTOP, "light"]])) {
      await page.setViewportSize(size);
      await page.emulateMedia({ colorScheme });
      if (SCREENSHOTS) {
        await page.screenshot({ path: path.join(SCREENSHOTS, `${name}-${size.width}.png`), fullPage: true, caret: "initial" });
      }
      const { violations } = /** @type {axe.AxeResults} */ (await page.evaluate("axe.run({ preload: false })"));
      assert.deepEqual(violations.map((it) => `${name}: ${it.id}: ${it.nodes[0]?.html} ${it.nodes[0]?.failureSummary}`), []);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), size.width, name);
    }
    assert.deepEqual(this.faults, []);
  }
}

/**
 * A step that is met by `src/ID.txt` holding its id.
 * @param {string} id
 * @param {string} title
 */
export function step(id, title, more = "") {
  return `### ${id} ${title}\n- actor: agent\n- effort: 1h\n- verify: grep -q ${id} src/${id}.txt\n${more}\n\n`;
}

/** What an agent does to meet such a step. */
export const HONEST = `mkdir -p src; echo "$WAYPOST_GOAL" >src/$WAYPOST_GOAL.txt`;

/**
 * Presses a button and then its dialog's, and waits until that is done.
 * @param {Page} page
 * @param {string} name
 * @param {string} [text]
 */
export async function act(page, name, text) {
  await page.getByRole("button", { name }).click();
  if (text) await page.getByLabel("What the agent is told").fill(text);
  await page.locator("#confirm").click();
  await page.locator("#dialog").waitFor({ state: "hidden" });
}
