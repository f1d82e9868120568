import { expect } from "@playwright/test";
import { answer, button, jobState, openPage, row, section, shownJob, test } from "./fixtures";
import { daemon, run, submit } from "./site";

const HOSTILE = `<img src=x onerror=alert(1)>"'</script><script>alert(2)</script>`;

test("the overview follows the cluster, and catches up after the controller has been away", async ({ logIn }) => {
  const page = await logIn("alice");
  const stock = page.getByRole("group", { name: /a100/ });
  await expect(stock).toContainText("4 of 4 free");
  const job = submit("alice", "sleep 600", "--gpus=3", "--nodelist=n1", "--job-name=three-gpus");
  await expect(stock).toContainText("1 of 4 free");
  await expect(row(page, "three-gpus")).toContainText("Running");
  await expect(section(page, "My quota")).toContainText("3 of 4");
  await expect(page.getByRole("button", { name: /^n1 .*1 of 4 devices free/ })).toBeVisible();

  daemon("kill", "controller");
  await expect(page.getByText("The controller does not answer. Running")).toBeVisible();
  daemon("start", "controller");
  run("alice", "scancel", job);
  await expect(row(page, "three-gpus")).toContainText("Cancelled");
  await expect(stock).toContainText("4 of 4 free");
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("a job says why it waits, and can be held, released, cancelled and run again", async ({ logIn }) => {
  const first = submit("alice", "sleep 600", "--hold");
  const job = submit("alice", "sleep 600", `--dependency=afterok:${first}`);
  const page = await logIn("alice", `/jobs/${job}`);
  await expect(section(page, "Why")).toContainText(`job ${first}`);
  await button(page, "Hold").click();
  await expect(jobState(page)).toHaveText("Held");
  await button(page, "Release").click();
  await expect(jobState(page)).toHaveText("Waiting");
  await button(page, "Cancel").click();
  await answer(page, "Cancel the job");
  await expect(section(page, "Why")).toContainText("cancelled");

  await button(page, "Run again").click();
  await expect(jobState(page)).toHaveText("Running");
  expect(run("alice", "squeue", "--noheader", "--states=RUNNING", "--format=%i")).toBe(shownJob(page));
});

test("an array's waiting tasks are held and released together", async ({ logIn }) => {
  const array = submit("alice", "sleep 600", "--array=1-9%1");
  const page = await logIn("alice");
  await row(page, `${array}_[2-9]`).getByRole("link").click();
  await button(page, "Hold").click();
  await expect(jobState(page)).toHaveText("HeldRunning");
  await button(page, "Release").click();
  await expect(jobState(page)).toHaveText("WaitingRunning");
  await row(page, `${array}_1`).getByRole("link").click();
  await expect(page.getByRole("log")).toHaveText("Waiting for output…");
});

test("the list is paged, searched and filtered, and keeps its filters on going back", async ({ logIn }) => {
  run("alice", "bash", "-c", "for n in {1..55}; do sbatch --hold --job-name=sweep-$n --wrap true; done");
  submit("bob", "true", "--hold", "--job-name=sweep-of-bob");
  const page = await logIn("alice", "/jobs");
  const names = page.getByRole("table").getByRole("link");
  await page.getByLabel("State").selectOption("Waiting");
  await expect(names).toHaveCount(50);
  await button(page, "Next").click();
  await expect(names).toHaveText(["sweep-5", "sweep-4", "sweep-3", "sweep-2", "sweep-1"]);

  await page.getByRole("searchbox").pressSequentially("sweep BOB");
  await expect(page.getByText("No jobs match")).toBeVisible();
  await page.getByText("Everyone's", { exact: true }).click();
  await names.getByText("sweep-of-bob").click();
  await expect(jobState(page)).toHaveText("Held");
  await page.goBack();
  await expect(names).toHaveText(["sweep-of-bob"]);
});

test("markup in a job's name, comment and log stays text", async ({ logIn }) => {
  const script = `printf '%s\\n\\033[31mred\\033[0m\\r\\n10%%\\r99%%\\n' "$SLURM_JOB_NAME"`;
  submit("alice", script, `--job-name=${HOSTILE}`, `--comment=${HOSTILE}`);
  const page = await logIn("alice");
  await page.getByRole("link", { name: HOSTILE }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(HOSTILE);
  await expect(section(page, "Details")).toContainText(HOSTILE);
  await expect.poll(() => page.getByRole("log").textContent()).toBe(`${HOSTILE}\nred\n99%\n`);
  await expect(page.locator("main img, main script")).toHaveCount(0);
});

test("the form solves modules, gives the expected start, and submits once however often it is sent", async ({
  logIn,
}) => {
  submit("bob", "sleep 600", "--gpus=3", "--nodelist=n1", "--time=20");
  const page = await logIn("alice", "/submit");
  const start = section(page, "Expected start");
  await page.getByRole("textbox", { name: "Script" }).fill('echo "loaded $LOADEDMODULES on $SLURM_GPUS_ON_NODE GPU"');
  await page.getByLabel("Job name").fill("from the form");
  const time = page.getByLabel("Time limit", { exact: true });
  await page.getByLabel("Partition").selectOption("debug");
  await time.fill("9:00:00");
  await expect(start.getByRole("alert")).toContainText("time limit");
  await time.fill("10:30");
  await expect(time).toHaveAccessibleDescription("That is 10 min 30 s");
  await page.getByLabel("GPUs on each host").selectOption("2 of any type");
  await start.getByRole("button", { name: /^Apply 1 GPU/ }).click();
  await expect(start.getByRole("status")).toHaveText("Now");

  await page.getByPlaceholder("Type a name").pressSequentially("torch nccl jax ");
  await page.keyboard.press("Escape");
  await button(page, "Leave out jax").click();
  await expect(section(page, "Modules").getByRole("status")).toContainText("torch/2.1");

  await openPage(page, "Overview");
  await openPage(page, "Submit");
  await page.route(
    "**/api/v1/jobs",
    (route) =>
      route
        .fetch({ headers: { ...route.request().headers(), origin: new URL(page.url()).origin } })
        .then(() => route.abort()),
    { times: 1 },
  );
  await button(page, "Submit").click();
  await expect(start.getByRole("alert")).toContainText("cannot be reached");
  await page.reload();
  await button(page, "Submit").click();
  await expect(page.getByRole("log")).toHaveText(/loaded cuda\/11.8:.*torch\/2.1.* on 1 GPU/);
  expect(run("alice", "sacct", "-XnP", "--name=from the form", "--format=jobid")).toBe(shownJob(page));
});

test("a script's name may hold a percent sign", async ({ logIn }) => {
  const page = await logIn("alice", `/submit?script=${encodeURIComponent("/data/my%20job.sh")}`);
  await expect(page.getByRole("textbox", { name: "Script's path" })).toHaveValue("/data/my%20job.sh");
});

test("the log of a job that has ended comes once the server answers again", async ({ logIn }) => {
  const job = submit("alice", "echo found it", "--wait");
  const page = await logIn("alice");
  await page.route(/\/log\?/, (route) => route.abort());
  await page.goto(`/jobs/${job}`);
  await expect(section(page, "Log").getByRole("alert")).toContainText("cannot be reached");
  await page.unrouteAll();
  await expect(page.getByRole("log")).toHaveText("found it");
});

test("a saved template carries the form's options", async ({ logIn }) => {
  const page = await logIn("bob", "/submit");
  await page.getByRole("textbox", { name: "Script" }).fill("#!/bin/sh\n#SBATCH --job-name=old\necho from a template");
  await page.getByLabel("Job name").fill(`Bob's "best" #1`);
  await button(page, "Templates").click();
  await page.getByRole("menuitem", { name: "Save as a template" }).click();
  await page.getByRole("dialog").getByLabel("Name").fill("mine");
  await answer(page, "Save");
  await button(page, "Clear the form").click();
  await button(page, "Templates").click();
  await page.getByRole("menuitem", { name: /^mine/ }).click();
  await button(page, "Submit").click();
  await expect(page.getByRole("log")).toHaveText("from a template");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(`Bob's "best" #1`);
});
