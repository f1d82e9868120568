import { test as base, expect, type Page, type Response } from "@playwright/test";
import { appendFileSync } from "node:fs";
import { loginLink, portalUrl, run, siteFile, type User } from "./site";

/** tests/integration/browser.py checks these against the OpenAPI document. */
async function recordReply(response: Response): Promise<void> {
  const type = response.headers()["content-type"];
  if (!response.url().startsWith(`${portalUrl()}/api/`) || !type?.startsWith("application/json")) return;
  const body = await response.text().catch(() => undefined); // The page may have moved on.
  const reply = {
    method: response.request().method(),
    target: new URL(response.url()).pathname,
    status: response.status(),
    content_type: type,
    body,
  };
  if (body) appendFileSync(siteFile("replies.jsonl"), `${JSON.stringify(reply)}\n`);
}

/** What no page of the portal may do, in any test. */
function watch(page: Page, faults: string[]): void {
  page.on("response", (response) => void recordReply(response));
  page.on("pageerror", (error) => faults.push(`threw ${error.stack ?? error.message}`));
  page.on("dialog", (dialog) => {
    if (dialog.type() !== "beforeunload") faults.push(`ran a script that said ${dialog.message()}`);
    void dialog.accept();
  });
  page.on("console", (message) => {
    if (message.text().includes("Content Security Policy")) faults.push(message.text());
  });
  page.on("request", (request) => {
    const url = new URL(request.url());
    if (url.protocol.startsWith("http") && url.origin !== portalUrl()) faults.push(`loaded ${url.href}`);
  });
}

export const test = base.extend<{ logIn: (user: User, path?: string, how?: { byLink?: boolean }) => Promise<Page> }>({
  /**
   * Gives a browser of its own in which that user has logged in: through the login page if `byLink`, and otherwise
   * through the API, which saves a page load. Every job ends with the test.
   */
  logIn: async ({ browser }, provide) => {
    const faults: string[] = [];
    const pages: Page[] = [];
    await provide(async (user, path = "/", { byLink = false } = {}) => {
      const page = await (await browser.newContext()).newPage();
      pages.push(page);
      watch(page, faults);
      const link = loginLink(user);
      if (byLink) {
        await page.goto(link.replace("#", `?next=${encodeURIComponent(path)}#`));
      } else {
        const data = { link: link.split("#link=")[1] };
        await page.request.post("/api/v1/login", { data, headers: { Origin: portalUrl() } });
        await page.goto(path);
      }
      await expect(page.getByText("Live", { exact: true })).toBeVisible();
      return page;
    });
    for (const page of pages) await page.context().close();
    run("carol", "scancel", "--partition=general,debug");
    await expect.poll(() => run("carol", "squeue", "--noheader")).toBe("");
    expect(faults).toEqual([]);
  },
});

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const section = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
export const row = (page: Page, text: string) => page.getByRole("row").filter({ hasText: text });
export const jobState = (page: Page) => page.getByRole("status", { name: "State" });

export async function openPage(page: Page, name: string): Promise<void> {
  await page.getByRole("navigation", { name: "Pages" }).getByRole("link", { name }).click();
}

/** Presses a button of the dialog that is open, and waits for it to close. */
export async function answer(page: Page, name: string): Promise<void> {
  await page.getByRole("dialog").getByRole("button", { name, exact: true }).click();
  await expect(page.getByRole("dialog")).toHaveCount(0);
}

export function shownJob(page: Page): string {
  return new URL(page.url()).pathname.replace("/jobs/", "");
}
