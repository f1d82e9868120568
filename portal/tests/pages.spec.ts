// Every page under axe, and at a phone's width. With SCREENSHOTS set to a folder, it leaves pictures there.
import { AxeBuilder } from "@axe-core/playwright";
import { expect, type Page } from "@playwright/test";
import { join } from "node:path";
import { button, test } from "./fixtures";
import { run, submit } from "./site";

const DESK = { width: 1360, height: 860 };
const PHONE = { width: 375, height: 740 };
/** The theme is shared, so a few pages stand for the rest. With SCREENSHOTS, all are checked in the dark too. */
const ALSO_DARK = ["overview", "job-running", "submit", "files"];

async function photograph(page: Page, name: string): Promise<void> {
  const folder = process.env.SCREENSHOTS;
  if (folder) await page.screenshot({ path: join(folder, `${name}.png`), fullPage: true });
}

async function seriousViolations(page: Page, runOnly?: string[]): Promise<string[]> {
  // Describing every element that passes would take most of axe's time.
  const axe = new AxeBuilder({ page }).options({ runOnly, resultTypes: ["violations"] });
  const { violations } = await axe.setLegacyMode().analyze();
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary ?? ""}`));
}

async function chooseTheme(page: Page, colorScheme: "light" | "dark"): Promise<void> {
  await page.emulateMedia({ colorScheme });
  await expect(page.locator("html")).toHaveAttribute("data-mantine-color-scheme", colorScheme);
}

async function inspectDark(page: Page, name: string): Promise<void> {
  await chooseTheme(page, "dark");
  expect.soft(await seriousViolations(page, ["color-contrast"]), `${name}, dark`).toEqual([]);
  await photograph(page, `${name}-dark`);
  await chooseTheme(page, "light");
}

/** `sign` is a text that the page shows only once it has all of its data. */
async function inspect(page: Page, name: string, sign: string | RegExp): Promise<void> {
  await expect(page.getByText(sign).first(), name).toBeVisible();
  await expect(page.locator('[aria-label="Loading"]'), name).toHaveCount(0);
  expect.soft(await seriousViolations(page), name).toEqual([]);
  await photograph(page, name);
  if (process.env.SCREENSHOTS || ALSO_DARK.includes(name)) await inspectDark(page, name);

  await page.setViewportSize(PHONE);
  await expect
    .poll(() => page.evaluate(() => document.documentElement.scrollWidth), `the width of ${name}`)
    .toBe(PHONE.width);
  await photograph(page, `${name}-phone`);
  await page.setViewportSize(DESK);
}

async function tour(page: Page, stops: Record<string, [path: string, sign: string | RegExp]>): Promise<void> {
  for (const [name, [path, sign]] of Object.entries(stops)) {
    await page.evaluate((address) => history.pushState(null, "", address), path);
    await inspect(page, name, sign);
  }
}

/** The stand-in GPUs are 80% busy, so their chart is filled in below that line. */
async function expectGpuChart(page: Page): Promise<void> {
  const chart = page.getByRole("img", { name: "GPU load over time, peak 80%" }).locator("canvas");
  const opacityBelowLine = (canvas: HTMLCanvasElement) =>
    canvas.getContext("2d")?.getImageData(0.6 * canvas.width, 0.6 * canvas.height, 1, 1).data[3];
  const misfit = (canvas: Element) => Math.abs(canvas.clientWidth - (canvas.closest("[role=img]")?.clientWidth ?? 0));
  for (const size of [PHONE, DESK]) {
    await page.setViewportSize(size);
    await expect.poll(() => chart.evaluate(misfit)).toBeLessThan(2);
    await expect.poll(() => chart.evaluate(opacityBelowLine)).toBeGreaterThan(0);
  }
}

test("a user's pages", async ({ logIn }) => {
  const failed = submit("alice", "echo there is no data; exit 1", "--job-name=prepare");
  const training = submit(
    "alice",
    'for n in $(seq 600); do echo "epoch $n"; sleep 1; done',
    "--gpus=3",
    "--nodelist=n1",
    "--job-name=train",
  );
  submit("bob", "sleep 600", "--gpus=2", "--nodelist=n2", "--job-name=evaluate");
  const waiting = submit("alice", "true", "--gpus=4", "--job-name=fine-tune");
  const array = submit("alice", "sleep 600", "--array=1-20%2", "--job-name=sweep");
  run(
    "alice",
    "sh",
    "-c",
    "mkdir -p data; printf 'epoch,loss\\n1,0.9\\n2,0.4\\n' >data/loss.csv; echo 'print(1)' >data/fit.py",
  );
  const page = await logIn("alice");
  await tour(page, {
    overview: ["/", "fine-tune"],
    jobs: ["/jobs?whose=everyone", "evaluate"],
    "job-waiting": [`/jobs/${waiting}`, "To start sooner"],
    "job-failed": [`/jobs/${failed}`, "there is no data"],
    "job-array": [`/jobs/${array}`, `${array}_2`],
    "job-running": [`/jobs/${training}`, "GPU load"],
  });
  await expectGpuChart(page);
  await tour(page, {
    "job-unknown": ["/jobs/999999", "no such job"],
    submit: ["/submit", /^Now$/],
    files: ["/files?path=~/data", "loss.csv"],
    table: ["/files?file=~/data/loss.csv", "3 rows"],
    editor: ["/files?file=~/data/fit.py", "No changes"],
    terminal: ["/terminal", /alice@.*\$/],
    apps: ["/apps", "Your apps"],
    usage: ["/account", "guests"],
    quota: ["/account?tab=quota", "Priority factor"],
    access: ["/account?tab=access", "The vision group"],
    keys: ["/account?tab=keys", "No keys yet"],
    tokens: ["/account?tab=tokens", "Expires"],
  });
  await button(page, "Make a token").click();
  await inspect(page, "dialog", "Expires after");
  await page.keyboard.press("Escape");
  await expect(button(page, "Make a token")).toBeFocused();
  await button(page, "Log out").click();
  await inspect(page, "login", "Log in to Muster");
});

test("an admin's pages", async ({ logIn }) => {
  run("bob", "muster", "quota", "request", "8", "--for=3d", "--why=The paper is due on Friday");
  const page = await logIn("carol");
  await tour(page, {
    approvals: ["/admin", "due on Friday"],
    health: ["/admin?tab=health", "debian 13"],
    invitations: ["/admin?tab=invitations", "Invite a host"],
    hosts: ["/admin?tab=hosts", "Devices in service"],
  });
  await button(page, "n1").click();
  await inspect(page, "host", "CPUs held by jobs");
});
