import { expect, type Page } from "@playwright/test";
import { answer, button, openPage, row, section, test } from "./fixtures";
import { homeOf, loginLink, password, portalUrl, run } from "./site";

async function givePassword(page: Page, user: string, secret: string): Promise<void> {
  await page.getByLabel("User name", { exact: true }).fill(user);
  await page.getByLabel("Password", { exact: true }).fill(secret);
  await page.keyboard.press("Enter");
}

test("requests for quota and access reach an admin, and the answers come back", async ({ logIn }) => {
  const carol = await logIn("carol", "/admin");
  const alice = await logIn("alice", "/account?tab=quota");
  await button(alice, "Ask for more").click();
  await alice.getByLabel("GPUs in all").fill("8");
  await alice.getByLabel("Reason").fill("a deadline");
  await answer(alice, "Send the request");
  await row(carol, "a deadline").getByRole("button", { name: "Approve" }).click();
  await carol.getByRole("dialog").getByLabel("GPUs").fill("6");
  await answer(carol, "Approve");
  await expect(section(alice, "Quota and limits")).toContainText("0 of 6");
  await button(alice, "Withdraw").click();
  await answer(alice, "Withdraw");
  await expect(section(alice, "Quota and limits")).toContainText("0 of 4");

  await alice.getByRole("tab", { name: "Access" }).click();
  await button(alice, "Ask to join vision").click();
  await alice.getByLabel("Reason").fill("a new project");
  await answer(alice, "Send the request");
  await row(carol, "a new project").getByRole("button", { name: "Deny" }).click();
  await carol.getByLabel("Note").fill("ask again in May");
  await answer(carol, "Deny");
  await expect(row(alice, "a new project")).toContainText("ask again in May");

  await alice.goto("/admin");
  await expect(alice.getByRole("heading", { name: "Page not found" })).toBeVisible();
});

test("an admin drains and resumes a host and a device, sees drift and invites a host", async ({ logIn }) => {
  const page = await logIn("carol", "/admin?tab=hosts");
  await button(page, "Drain n2").click();
  await page.getByLabel("Reason").fill("a new fan");
  await answer(page, "Drain");
  await expect(row(page, "a new fan")).toContainText("Drained");
  await button(page, "Resume n2").click();
  await expect(row(page, "n2")).toContainText("Idle");

  await button(page, "n1").click();
  await button(page, "Drain device 2 of n1").click();
  await page.getByLabel("Reason").fill("too hot");
  await button(page, "Drain").click();
  await button(page, "Resume device 2 of n1").click();
  await expect(button(page, "Drain device 2 of n1")).toBeVisible();
  await answer(page, "Close");

  await page.getByRole("tab", { name: "Health" }).click();
  await button(page, "Check now").click();
  await expect(section(page, "Drift")).toContainText("debian 13 on n2");

  await page.getByRole("tab", { name: "Invitations" }).click();
  await page.getByLabel("Number of hosts").fill("3");
  await button(page, "Make the invitation").click();
  await expect(section(page, "Run this on the new host")).toContainText(/admits 3 hosts.*muster join /);
});

test("ssh keys and tokens are added and removed", async ({ logIn, request }) => {
  run("bob", "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "bob@laptop", "-f", "key");
  const page = await logIn("bob", "/account?tab=keys");
  await button(page, "Add a key").click();
  await page.getByLabel("Public key").fill(run("bob", "cat", "key"));
  await button(page, "Add").click();
  await expect(page.getByRole("alert")).toContainText("it was not sent");
  await page.getByLabel("Public key").fill(run("bob", "cat", "key.pub"));
  await answer(page, "Add");
  await button(page, "Remove bob@laptop").click();
  await answer(page, "Remove");
  await expect(page.getByText("No keys yet")).toBeVisible();

  await page.getByRole("tab", { name: "Tokens" }).click();
  await button(page, "Make a token").click();
  await page.getByRole("dialog").getByLabel("Name").fill("nightly");
  await answer(page, "Make it");
  const token = await section(page, "Your new token").locator("pre").first().innerText();
  const status = async () =>
    (await request.get("/api/v1/me", { headers: { Authorization: `Bearer ${token}` } })).status();
  expect(await status()).toBe(200);
  await button(page, "Revoke nightly").click();
  await answer(page, "Revoke");
  await expect.poll(status).toBe(401);
});

test("unsaved work outlasts the end of a login, but not logging out", async ({ logIn }) => {
  const page = await logIn("alice", "/submit");
  await page.getByLabel("Job name").fill("half done");
  await page.request.post("/api/v1/logout", { headers: { Origin: portalUrl() } });
  await expect(page.getByText("Your login has ended")).toBeVisible();
  await expect(page.getByLabel("Job name")).toBeHidden();

  await givePassword(page, "alice", "a guess");
  await expect(page.getByRole("alert")).toContainText("password is wrong");
  await givePassword(page, "alice", password());
  await expect(page.getByLabel("Job name")).toBeVisible();
  await expect(page.getByLabel("Job name")).toHaveValue("half done");

  await button(page, "Log out").click();
  await givePassword(page, "alice", password());
  await openPage(page, "Submit");
  await expect(page.getByLabel("Job name")).toHaveValue("");
});

test("the next user of a tab sees nothing of the last, and a link works once", async ({ logIn }) => {
  const page = await logIn("alice", "/submit");
  await page.getByLabel("Job name").fill("private");
  await page.request.post("/api/v1/logout", { headers: { Origin: portalUrl() } });
  await givePassword(page, "bob", password());
  await expect(page.getByPlaceholder(homeOf("bob"))).toBeVisible();
  await expect(page.getByLabel("Job name")).toHaveValue("");

  // Someone else's link replaces a login only after a question.
  const link = loginLink("carol");
  await page.goto(link);
  await button(page, "Go on as bob").click();
  await expect(page.getByRole("navigation", { name: "Pages" })).toContainText("bob");
  await page.goto(link);
  await button(page, "Use the link").click();
  await expect(page.getByRole("navigation", { name: "Pages" })).toContainText("carol");
  await button(page, "Log out").click();
  await expect(button(page, "Log in")).toBeVisible();
  await page.goto(link);
  await expect(page.getByRole("alert")).toBeVisible();
  expect(page.url()).toBe(`${portalUrl()}/login`);
});

test("a login never leads to another site", async ({ logIn }) => {
  const elsewhere = new URL(portalUrl()).host.replace("127.0.0.1", "localhost");
  for (const next of [`//${elsewhere}/jobs`, `/\\${elsewhere}/jobs`]) {
    expect((await logIn("alice", next, { byLink: true })).url()).toBe(`${portalUrl()}/`);
  }
});
