// A researcher's whole day in the browser, and another user who tries the same addresses.
import { expect, type Page } from "@playwright/test";
import { readFileSync } from "node:fs";
import { answer, button, jobState, openPage, row, section, shownJob, test } from "./fixtures";
import { homeOf, run, siteFile } from "./site";

async function chooseAction(page: Page, file: string, action: string): Promise<void> {
  await button(page, `Actions for ${file}`).click();
  await page.getByRole("menuitem", { name: action, exact: true }).click();
}

/** Types a command at the prompt, and waits for that text to appear. */
async function inTerminal(page: Page, command: string, expected: string): Promise<void> {
  const terminal = section(page, "Terminal");
  await expect(terminal).toContainText("$");
  await terminal.click();
  await page.keyboard.type(`${command}\n`);
  await expect(terminal).toContainText(expected);
}

test("alice runs a zip's script and uses a terminal, and bob reaches none of it", async ({ logIn }) => {
  const folder = `${homeOf("alice")}/experiment`;
  const alice = await logIn("alice", "/files", { byLink: true });
  const bob = await logIn("bob");

  const job = await test.step("upload, unzip and submit", async () => {
    await expect(button(alice, "Upload")).toBeEnabled();
    await alice.getByLabel("Files to upload").setInputFiles(siteFile("experiment.zip"));
    await chooseAction(alice, "experiment.zip", "Unzip");
    await answer(alice, "Unzip");
    await chooseAction(alice, "add.sh", "Submit as a job");
    await expect(section(alice, "Expected start").getByText("Now", { exact: true })).toBeVisible();
    await button(alice, "Submit").click();
    await expect(alice.getByRole("log")).toHaveText("reading the numbers");
    return shownJob(alice);
  });

  await test.step("bob sees the job in the queue, and no more", async () => {
    await bob.goto(`/jobs/${job}`);
    await expect(jobState(bob)).toHaveText("Running");
    await expect(bob.getByRole("log").or(button(bob, "Cancel"))).toHaveCount(0);
    const numbers = `files/content?path=${folder}/numbers.txt`;
    for (const path of [`jobs/${job}/log`, `jobs/${job}/script`, numbers]) {
      expect((await alice.request.get(`/api/v1/${path}`)).status(), path).toBe(200);
      expect([403, 404], path).toContain((await bob.request.get(`/api/v1/${path}`)).status());
    }
    const throughJob = `/api/v1/${numbers}&job=${job}`;
    expect(await (await alice.request.get(throughJob)).text()).toContain("100");
    expect(await (await bob.request.get(throughJob)).json()).toHaveProperty("error");
    await bob.goto(`/terminal?job=${job}`);
    await expect(button(bob, "Start a new shell")).toBeVisible();
    await expect(section(bob, "Terminal")).not.toContainText("$");
  });

  await test.step("alice sees her files through the job", async () => {
    const files = await logIn("alice", "/files");
    await files.getByRole("combobox", { name: "See files from" }).selectOption(job);
    await expect(files).toHaveURL(new RegExp(`job=${job}`));
    await files.getByRole("link", { name: "experiment", exact: true }).click();
    await expect(row(files, "numbers.txt")).toBeVisible();
    await expect(files).toHaveURL(new RegExp(`job=${job}`));
    await files.close();
  });

  await test.step("a terminal in the job lets it go on, and the log grows", async () => {
    const log = await alice.context().newPage();
    await log.goto(alice.url());
    await expect(log.getByRole("log")).toHaveText("reading the numbers");
    await alice.getByRole("link", { name: "Open a terminal" }).click();
    await inTerminal(alice, "echo $(whoami) in job $SLURM_JOB_ID", `alice in job ${job}`);
    await alice.keyboard.type(`touch ${folder}/go\n`);
    await expect(log.getByRole("log")).toHaveText("reading the numbers added them up");
    await expect(jobState(log)).toHaveText("Completed");
    await log.close();
  });

  await test.step("download the result", async () => {
    await alice.goto(`/jobs/${job}`);
    await alice.getByRole("link", { name: folder, exact: true }).click();
    const [download] = await Promise.all([alice.waitForEvent("download"), chooseAction(alice, "sum.txt", "Download")]);
    expect(readFileSync(await download.path(), "utf8")).toBe("5050\n");
    await bob.goto(alice.url());
    await expect(bob.getByRole("alert")).toBeVisible();
    await expect(bob.getByText("sum.txt")).toHaveCount(0);
  });

  await test.step("each has a shell of their own on the login host", async () => {
    await openPage(alice, "Terminal");
    await inTerminal(alice, `cat ${folder}/sum.txt`, "5050");
    await openPage(bob, "Terminal");
    await inTerminal(bob, `cat ${folder}/sum.txt`, "Permission denied");
  });
});

test("alice runs a cell in JupyterLab, which bob cannot open", async ({ logIn }) => {
  const alice = await logIn("alice", "/apps");
  await button(alice, "Start JupyterLab").click();
  await answer(alice, "Start");
  const open = alice.getByRole("link", { name: "Open JupyterLab" });
  await expect(open).toBeVisible({ timeout: 120_000 });
  const [lab] = await Promise.all([alice.context().waitForEvent("page"), open.click()]);
  await lab.locator('.jp-LauncherCard[data-category="Notebook"]').click({ timeout: 120_000 });
  await expect(lab.getByText("Python 3 | Idle")).toBeVisible({ timeout: 120_000 });
  await lab.locator(".jp-Notebook .cm-content").fill('import os; print(6 * 7, "in job", os.environ["SLURM_JOB_ID"])');
  await lab.keyboard.press("Shift+Enter");
  const job = run("alice", "squeue", "--me", "--noheader", "--format=%i");
  await expect(lab.locator(".jp-OutputArea-output")).toHaveText(`42 in job ${job}`);

  expect(new URL(lab.url()).origin).not.toBe(new URL(alice.url()).origin);
  const kernels = new URL(`/app/${job}/api/kernels`, lab.url()).href;
  const entrance = (await open.getAttribute("href")) ?? "";
  expect(await (await alice.request.get(kernels)).text()).toContain("python3");
  await lab.close();

  const bob = await logIn("bob", "/apps");
  await expect(bob.getByText("No app is running")).toBeVisible();
  for (const address of [entrance, kernels]) {
    expect([401, 403, 404], address).toContain((await bob.request.get(address)).status());
  }

  await button(alice, "Stop JupyterLab").click();
  await answer(alice, "Stop");
  await expect(row(alice, "JupyterLab")).toHaveCount(0);
});
