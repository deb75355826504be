// The live page in a real Chromium, on real drives.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { Bench, HONEST, act, eventually, startBrowser, step } from "./bench.js";

const browser = await startBrowser();
after(() => browser.close());

const PLAN = "projects/shop/PLAN.md";

test("the demo pauses at a gate, which can be passed by keyboard alone", async (t) => {
  const bench = new Bench(t);
  const { url, ended } = await bench.serve("demo", "--watch", "--dir", ".");
  const page = await bench.open(browser, url);
  await page.getByRole("button", { name: "Pass the gate: g1" }).waitFor({ timeout: 90_000 });
  assert.equal(await page.title(), "(1) Invoice export · waypost");
  await bench.inspect(page, "gate");

  await page.locator("#card-s01 a").click();
  await page.getByText("Done. All tests pass.").first().waitFor({ state: "attached" });
  await page.locator(".proof").getByText("Caught").waitFor();
  await page.locator("#half-code").getByText("lib/amount.sh").waitFor();
  await bench.inspect(page, "landed-step");

  await page.goto(`${url}#project=invoices&step=g1`);
  await page.locator("#half-code").getByText("lib/field.sh").waitFor();
  await bench.inspect(page, "gate-step");
  const focused = () => page.evaluate(() => document.activeElement?.textContent);
  await eventually("the button has the focus", async () => {
    await page.keyboard.press("Tab");
    return (await focused()) === "Pass the gate";
  });
  await page.keyboard.press("Enter");
  await page.keyboard.press("Enter");
  await page.getByRole("status").getByText(/g1( is passed|: done)/).waitFor();

  await page.getByRole("link", { name: "Invoice export" }).click();
  assert.equal(await ended, 0);
  assert.match(bench.read("projects/invoices/PLAN.md"), /g1 done by you/);
  await page.locator("#ended").waitFor();
  assert.ok(await page.locator("#connection").isHidden());
  await page.getByText("5 of 5", { exact: true }).waitFor();
  await bench.inspect(page, "finished");
});

test("a line comment reaches the agent, and an approval is only of the work on the screen", async (t) => {
  const bench = new Bench(t);
  bench.write("run.sh", "true\n");
  bench.project({
    steps: step("s01", "List the prices"),
    settings: { permissions: "ask" },
    agent: `${HONEST}; echo "tea $WAYPOST_ATTEMPT" >>src/s01.txt; mkdir -p tests; echo true >tests/prices.sh
      echo odd >'tests/é  "q".txt'; chmod +x run.sh
      grep -q Third "$prompt" && echo third >>src/s01.txt; true`,
  });
  const { url, ended } = await bench.serve("drive", "--watch");
  const page = await bench.open(browser, url);
  await page.getByRole("button", { name: "Approve: s01" }).waitFor();
  await bench.inspect(page, "review");
  await page.getByRole("link", { name: "Look at s01" }).click();
  await page.locator("#half-harness").getByText("tests/prices.sh").waitFor();
  await page.locator("#half-code").getByText("now executable").waitFor();

  const plan = bench.read(PLAN);
  bench.write(PLAN, plan.replace("### s01", `${step("s02", "Show them", "- after: s09")}### s01`));
  await page.locator("#plan-error").getByText("s09").waitFor();
  assert.equal(await page.getByRole("button", { name: "Approve: s01" }).count(), 0);
  await bench.inspect(page, "step-of-a-broken-plan");
  bench.write(PLAN, plan);
  await page.getByRole("button", { name: "Approve: s01" }).waitFor();

  await page.locator("#half-code").getByRole("button", { name: "Comment on added line 1" }).focus();
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await page.keyboard.type("Say it ");
  bench.write("projects/shop/PROJECT.md", bench.read("projects/shop/PROJECT.md").replace("Web shop", "Tea shop"));
  await page.getByRole("link", { name: "Tea shop" }).waitFor();
  await page.keyboard.type("in cents");
  await page.getByRole("link", { name: "Tea shop" }).click();
  // The server is slow, so it answers only in the middle of the next comment.
  let isTyping = false;
  await page.route(/view\?.*step=s01/, (route) => eventually("typing", () => isTyping).then(() => route.continue()), { times: 1 });
  await page.getByRole("link", { name: "Look at s01" }).click();
  await page.getByText("1 comment is not sent yet").waitFor();
  await page.locator(".file", { hasText: 'tests/é "q".txt' }).getByRole("button").click();
  await page.keyboard.type("Not ");
  isTyping = true;
  await eventually("the step is drawn", async () => (await page.title()).includes("s01"));
  await page.keyboard.type("needed");
  await bench.inspect(page, "comment");
  await act(page, "Send to the agent", "Nearly.");
  await eventually("the agent hears", () => bench.read("../prompt-s01").includes("Nearly."));
  assert.match(bench.read("../prompt-s01"), /On src\/s01\.txt:2, which reads `tea 1`:\s+Say it in cents/);
  assert.match(bench.read("../prompt-s01"), /On tests\/é {2}"q"\.txt:1, which reads `odd`:\s+Not needed/);

  await page.locator('#diff:not([data-work=""])[data-work]').waitFor();
  await page.getByRole("button", { name: "Approve: s01" }).waitFor();
  const seen = await page.locator("#diff").getAttribute("data-work");
  bench.waypost("reject", "s01", "--text", "Third time");
  await page.locator(`#top:not([data-work=""]):not([data-work="${seen}"])`).waitFor();
  await page.getByRole("button", { name: "Approve: s01" }).click();
  await page.locator("#confirm").click();
  await page.getByRole("alert").getByText("has changed since it was shown").waitFor();
  await bench.inspect(page, "refused");
  assert.equal(bench.git("log", "--format=%s"), "Start\n");

  await page.keyboard.press("Escape");
  await page.getByRole("button", { name: "Show the current change" }).click();
  await page.locator("#half-code").getByText("third").waitFor();
  await act(page, "Approve: s01");
  assert.equal(await ended, 0);
  assert.match(bench.git("show", "main:src/s01.txt"), /third/);
});

test("a person answers, watches, stops, retries and undoes", async (t) => {
  const bench = new Bench(t);
  const markup = "<img src=x onerror=alert(1)>";
  bench.project({
    steps: [
      step("s01", `Take payments ${markup}`),
      step("s02", "Send receipts", "- verify: sh slow.sh"),
      step("s03", "Count the stock"),
      "### g1 Open the shop\n- kind: gate\n- actor: ada\n- after: s01, s02, s03\n",
    ].join(""),
    settings: { limits: { jobs: 3 } },
    agent: `case $WAYPOST_GOAL in
      s01) grep -q Euros "$prompt" || {
          echo '{"escalate": {"reason": "ambiguity", "detail": "Which currency? ${markup}"}}' >"$WAYPOST_RESULT_FILE"; exit; }
          printf 'def refund(order):\\n    raise NotImplementedError\\n' >pay.py ;;
      s02) echo "Reading the mailer"; echo $$ >"$TOP/pid"; hold speak; echo "Editing ${markup}"; hold finish
          echo "echo 'First half of the check'; while [ ! -e $TOP/checked ]; do sleep 0.05; done" >slow.sh ;;
      s03) [ -e "$TOP/mended" ] || { mkdir -p src; echo "$WAYPOST_ATTEMPT" >src/s03.txt; echo "All done."; exit; } ;;
      esac; ${HONEST}; echo '{"costUsd": 0.42}' >"$WAYPOST_RESULT_FILE"`,
  });
  const { url } = await bench.serve("drive", "--watch");
  const page = await bench.open(browser, url);
  await page.getByRole("button", { name: "Answer: s01" }).click();
  await page.keyboard.type("Eur");
  await page.locator("#need-shop-s03 .badge").getByText("failed").waitFor();
  await page.keyboard.type("os");
  await bench.inspect(page, "answering");
  await page.keyboard.press("Escape");
  await bench.inspect(page, "question-and-failure");
  await act(page, "Answer: s01");
  await page.locator("#column-done #card-s01").getByText("$0.42").waitFor();
  await page.locator("#need-shop-s01").getByText("Doubt").waitFor();
  await bench.inspect(page, "doubt");

  await page.locator("#card-s02 a").click();
  await page.getByText("Reading the mailer").waitFor();
  const spokenAt = Date.now();
  bench.write("../speak", "");
  await eventually("the line shows", () => page.getByText(`Editing ${markup}`).isVisible());
  const delay = Date.now() - spokenAt;
  t.diagnostic(`an agent's line showed after ${delay} ms`);
  assert.ok(delay < 3000, `${delay} ms is too slow even for a busy machine`);
  await bench.inspect(page, "running-step");
  await act(page, "Stop: s02");
  assert.match(bench.read(PLAN), /blocked: stopped by a person/);
  assert.throws(() => process.kill(Number(bench.read("../pid")), 0), /ESRCH/);

  bench.write("../finish", "");
  await act(page, "Retry: s02");
  await page.locator("#output").getByText("First half of the check").waitFor();
  bench.write("../checked", "");
  await page.getByRole("button", { name: "Undo: s02" }).waitFor();

  await page.goto(`${url}#project=shop&step=s03`);
  await page.locator(".proof").getByText("Caught").first().waitFor();
  await page.locator("#half-code").waitFor();
  await bench.inspect(page, "failed-step");
  bench.write("../mended", "");
  await act(page, "Retry: s03");
  await act(page, "Undo: s03");
  assert.match(bench.git("log", "-1", "--format=%B"), /This reverts commit/);
  await page.getByText("its proof no longer counts").waitFor();
  await bench.inspect(page, "undone-step");
  await page.getByRole("link", { name: "Web shop" }).click();
  await page.getByRole("button", { name: "Retry: s03" }).waitFor();
  assert.equal(await page.locator("img").count(), 0);
  await bench.inspect(page, "undone");
});

test("with no drive it follows the files, and reconnects by itself", async (t) => {
  const bench = new Bench(t);
  const { url } = await bench.serve("watch");
  const page = await bench.open(browser, url);
  await page.getByText("No project here has a plan yet").waitFor();
  await bench.inspect(page, "empty");

  bench.project({ steps: step("s01", "List the prices") });
  await page.getByText("waypost drive shop").waitFor();
  await bench.inspect(page, "not-started");
  bench.project({ slug: "blog", name: "Blog", steps: "### p1 Choose a name\n- actor: ada\n" });
  await page.getByRole("button", { name: "Mark done: p1" }).waitFor();
  await bench.inspect(page, "projects");

  await page.context().setOffline(true);
  await page.getByText("This page is stale").waitFor();
  bench.write(PLAN, bench.read(PLAN) + step("s02", "Show them", "- after: s09"));
  await page.context().setOffline(false);
  await page.getByText("Fix the plan").waitFor();
  await page.getByText("This page is stale").waitFor({ state: "hidden" });
  await bench.inspect(page, "plan-error");
  await act(page, "Mark done: p1");
  assert.match(bench.read("projects/blog/PLAN.md"), /p1 done by ada/);
  await page.goto(`${url}#project=shop&step=nope`);
  await page.getByText("Back to the start").waitFor();
});

test("a plan of 1,000 steps stays short, and can be searched", async (t) => {
  const bench = new Bench(t);
  const steps = Array.from({ length: 1000 }, (_, n) =>
    step(`s${n}`, `Port module number ${n}`, (n >= 10 ? `- after: s${n - 10}\n` : "") + (n < 400 ? "- status: done" : "")),
  );
  bench.project({ steps: steps.join("") });
  const page = await bench.open(browser, (await bench.serve("watch")).url);
  await page.getByText("400 of 1000", { exact: true }).waitFor();
  assert.equal(await page.locator(".column li:visible").count(), 24);
  await bench.inspect(page, "large");
  await page.getByRole("button", { name: "Show 100 more of 600" }).click();
  assert.equal(await page.locator("#column-todo li:visible").count(), 112);

  await page.getByLabel("Find steps").fill("MODULE 999");
  const editedAt = Date.now();
  bench.write(PLAN, bench.read(PLAN).replace("Port module number 999", "Drop module number 999"));
  await eventually("the edit shows", () => page.locator("#card-s999").getByText("Drop module").isVisible());
  t.diagnostic(`an edit to the plan showed after ${Date.now() - editedAt} ms`);
  assert.equal(await page.locator(".column li:visible").count(), 1);
});
