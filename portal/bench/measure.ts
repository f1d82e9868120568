// The browser's part of bench/portal. It logs in with the link in PORTAL_LINK, submits jobs with the sbatch on PATH as
// the same user, and writes its figures as JSON to the file that FIGURES names. JOBS is the length of the long list.
import { test, type Browser, type Page } from "@playwright/test";
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { setTimeout as pause } from "node:timers/promises";
import { promisify } from "node:util";

const { PORTAL_LINK = "", FIGURES = "/dev/stdout", JOBS = "100000" } = process.env;
const SAMPLES = 30;
const CHANGE_GAP_MS = 600;
const SCROLLING_MS = 5000;

const figures: Record<string, number> = {};

async function shell(script: string): Promise<string> {
  return (await promisify(execFile)("sh", ["-c", script], { cwd: tmpdir() })).stdout.trim();
}

function note(name: string, samples: number[]): void {
  const sorted = [...samples].sort((a, b) => a - b);
  const at = (fraction: number) => Math.round(sorted[Math.ceil(fraction * sorted.length) - 1] ?? NaN);
  Object.assign(figures, { [`${name}_median_ms`]: at(0.5), [`${name}_p95_ms`]: at(0.95), [`${name}_worst_ms`]: at(1) });
}

/** Bytes on the wire with an empty cache, headers and the API's replies included, until the overview is whole. */
async function firstLoad(browser: Browser, loggedIn: Page): Promise<number> {
  const context = await browser.newContext({ storageState: await loggedIn.context().storageState() });
  const page = await context.newPage();
  const sizes: Promise<{ responseBodySize: number; responseHeadersSize: number }>[] = [];
  page.on("requestfinished", (request) => sizes.push(request.sizes()));
  await page.goto(loggedIn.url());
  await page.getByText("CPUs held").first().waitFor();
  await pause(2000); // The event stream keeps the network from ever counting as idle.
  const total = (await Promise.all(sizes)).reduce(
    (sum, size) => sum + size.responseBodySize + size.responseHeadersSize,
    0,
  );
  await context.close();
  return total;
}

/** From before `act` until the frame has been drawn in which the list's first row matches. */
async function timeUntilShown(page: Page, pattern: string, act: () => Promise<unknown>): Promise<number> {
  const watch = await page.evaluateHandle((source) => {
    const shown = new Promise<number>((resolve) => {
      const observer = new MutationObserver(() => {
        const cells = [...document.querySelectorAll("tbody tr:first-child td")].map((cell) => cell.textContent);
        if (!new RegExp(source).test(cells.join(" "))) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(Date.now())));
      });
      observer.observe(document.body, { subtree: true, childList: true, characterData: true });
    });
    return { shown };
  }, pattern);
  const start = Date.now();
  await act();
  return (await watch.evaluate(({ shown }) => shown)) - start;
}

async function repeat(measure: (sample: number) => Promise<number>): Promise<number[]> {
  const samples = [];
  for (let sample = 0; sample < SAMPLES; sample++) {
    await pause(CHANGE_GAP_MS);
    samples.push(await measure(sample));
  }
  return samples;
}

function timeSubmissions(page: Page, name: string): Promise<number[]> {
  return repeat((sample) =>
    timeUntilShown(page, ` ${name}-${sample} `, () => shell(`sbatch --hold -J ${name}-${sample} --wrap true`)),
  );
}

async function timePageTurns(page: Page): Promise<number[]> {
  // Found beforehand, so that Playwright's search is not counted.
  const next = await page.getByRole("button", { name: "Next" }).evaluateHandle((button: HTMLElement) => button);
  return repeat(async () => {
    const first = await page.locator("tbody td").first().innerText();
    return timeUntilShown(page, `^(?!${first} )\\d`, () => next.evaluate((button) => button.click()));
  });
}

/** The times between frames while the list scrolls and twenty jobs a second arrive in it. */
async function framesUnderChange(page: Page): Promise<number[]> {
  const arrivals = shell(
    `for n in $(seq ${SCROLLING_MS / 50}); do sbatch --hold -J arriving --wrap true; sleep 0.05; done`,
  );
  const gaps = await page.evaluate(async (span) => {
    const frame = () => new Promise<number>((resolve) => requestAnimationFrame(resolve));
    const start = await frame();
    const gaps = [];
    for (let last = start, now = await frame(); now - start < span; last = now, now = await frame()) {
      gaps.push(now - last);
      scrollTo(0, 600 - 600 * Math.cos((now - start) / 400));
    }
    return gaps;
  }, SCROLLING_MS);
  await arrivals;
  return gaps;
}

test("measure the portal", async ({ browser, page }) => {
  if (!(Number(JOBS) >= 2000)) throw new Error("JOBS must be 2000 or more, to have enough pages to turn");
  await page.goto(PORTAL_LINK);
  await page.getByText("Live", { exact: true }).waitFor();
  figures.first_load_bytes = await firstLoad(browser, page);

  const list = new URL("/jobs", page.url()).href;
  await shell("sbatch --hold -J needle --wrap true");
  await page.goto(list);
  note("change", await timeSubmissions(page, "early"));

  await page.goto("about:blank");
  await shell(`seq ${JOBS} | xargs -P 16 -I N sbatch --quiet --hold -J filler-N --wrap true >/dev/null`);
  figures.long_list_jobs = Number(await shell("squeue --noheader --format=%i | wc -l"));
  await page.goto(list);
  note("long_list_change", await timeSubmissions(page, "late"));
  note("long_list_frame", await framesUnderChange(page));
  note("long_list_page_turn", await timePageTurns(page));
  figures.long_list_search_ms = await timeUntilShown(page, " needle ", () =>
    page.getByRole("searchbox").fill("needle"),
  );

  writeFileSync(FIGURES, `${JSON.stringify(figures, null, 2)}\n`);
});
