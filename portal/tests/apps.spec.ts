// What an app's own script can reach, and a terminal's life in the page.
import { expect } from "@playwright/test";
import { copyFileSync, rmSync, writeFileSync } from "node:fs";
import { answer, button, openPage, section, test } from "./fixtures";
import { portalUrl, siteFile } from "./site";

const appsFile = () => `${process.env.MUSTER_HOME ?? ""}/apps.toml`;

test.beforeAll(() => {
  copyFileSync(new URL("../../tests/integration/mirror_app.py", import.meta.url), siteFile("mirror_app.py"));
  writeFileSync(appsFile(), `[apps.mirror]\nscript = "exec /usr/bin/python3 ${siteFile("mirror_app.py")}"\n`);
});
test.afterAll(() => rmSync(appsFile()));

test("an app's script can neither read the portal nor act through it", async ({ logIn }) => {
  const portal = await logIn("alice", "/apps");
  await button(portal, "Start mirror").click();
  await answer(portal, "Start");
  const open = portal.getByRole("link", { name: "Open mirror" });
  const [app] = await Promise.all([portal.context().waitForEvent("page"), open.click()]);
  await expect(app.getByText("MUSTER_APP_SOCKET")).toBeVisible();

  const reached = await app.evaluate(async (origin) => {
    await fetch(`${origin}/api/v1/logout`, { method: "POST", credentials: "include", mode: "no-cors" }).catch(String);
    const read = await fetch(`${origin}/api/v1/me`, { credentials: "include" }).then(Boolean, () => false);
    const shell = await new Promise((resolve) => {
      const socket = new WebSocket(`${origin.replace("http", "ws")}/api/v1/terminal`);
      socket.onopen = () => resolve(true);
      socket.onerror = () => resolve(false);
    });
    return { cookies: document.cookie, opener: window.opener !== null, read, shell };
  }, portalUrl());
  expect(reached).toEqual({ cookies: "own=1", opener: false, read: false, shell: false });
  expect((await portal.request.get("/api/v1/me")).status()).toBe(200);
});

test("a shell outlasts other pages, survives a flood, and lets the keyboard go", async ({ logIn }) => {
  const page = await logIn("alice", "/terminal");
  const terminal = section(page, "Terminal");
  await expect(terminal).toContainText("$");
  await page.keyboard.type("kept=$((6 * 7)); seq 100000; yes flood\n");
  await expect(terminal).toContainText("floodflood");
  await page.keyboard.press("Control+C");
  await openPage(page, "Apps");
  await openPage(page, "Terminal");
  await terminal.click();
  await page.keyboard.type("echo still $kept\n");
  await expect(terminal).toContainText("still 42");

  // The first Ctrl+C copies, and the second interrupts.
  await page.keyboard.type("sh -c 'echo asleep $((6 * 7)); exec sleep 600'\n");
  await expect(terminal).toContainText("asleep 42");
  await terminal.click({ clickCount: 3, position: { x: 30, y: 20 } });
  await page.keyboard.press("Control+c");
  await page.keyboard.press("Control+c");
  await expect(terminal).toContainText(/asleep 42\s*\^C.*\$/);

  const warnsOnClosing = () => page.evaluate(() => !dispatchEvent(new Event("beforeunload", { cancelable: true })));
  expect(await warnsOnClosing()).toBe(true);
  await page.keyboard.press("Shift+Tab");
  await expect(page.getByLabel("Where the shell runs")).toBeFocused();
  expect(await warnsOnClosing()).toBe(false);
  await terminal.click();
  await page.keyboard.type("exit 3\n");
  await expect(page.getByText("The shell has ended with status 3")).toBeVisible();
  await button(page, "Start a new shell").click();
  await expect(terminal).toContainText("$");
});
