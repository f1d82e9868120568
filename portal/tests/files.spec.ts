import { expect, type Page } from "@playwright/test";
import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { answer, button, openPage, row, section, test } from "./fixtures";
import { homeOf, portalUrl, run, siteFile } from "./site";

/** A new folder of alice's, with these files. */
function folderWith(files: Record<string, string | Buffer> = {}): string {
  const folder = run("alice", "mktemp", "--directory", `--tmpdir=${homeOf("alice")}`, "files-XXXX");
  for (const [name, content] of Object.entries(files)) {
    run("alice", "touch", join(folder, name));
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

const open = (page: Page, name: string) => page.getByRole("link", { name, exact: true }).click();
const editor = (page: Page) => page.getByRole("textbox", { name: /^Text of/ });

test("names, tables, pages and pictures run no script", async ({ logIn }) => {
  const name = "<img src=x onerror=alert(1)> 100%25 #&.html";
  const folder = folderWith({
    [name]: "<script>alert(2)</script>",
    "table.csv": "a,b\n<img src=x onerror=alert(3)>,1\n",
    "plot.svg": `<svg xmlns="http://www.w3.org/2000/svg" width="40" height="30" onload="alert(4)">
      <script>alert(5)</script></svg>`,
  });
  const page = await logIn("alice", `/files?path=${folder}`);
  await open(page, name);
  await expect(editor(page)).toHaveText("<script>alert(2)</script>");
  await page.goBack();
  await open(page, "table.csv");
  await expect(page.getByRole("cell", { name: "<img src=x onerror=alert(3)>" })).toBeVisible();
  await page.goBack();
  await open(page, "plot.svg");
  await expect(page.getByRole("img", { name: "plot.svg" })).toHaveJSProperty("naturalWidth", 40);

  // A job may draw it anew.
  await page.goBack();
  writeFileSync(join(folder, "plot.svg"), readFileSync(join(folder, "plot.svg"), "utf8").replace('"40"', '"50"'));
  await open(page, "plot.svg");
  await expect(page.getByRole("img", { name: "plot.svg" })).toHaveJSProperty("naturalWidth", 50);

  // A link that someone sends must not show them under the portal's origin either.
  for (const file of [name, "plot.svg"]) {
    const download = page.waitForEvent("download");
    const url = `${portalUrl()}/api/v1/files/content?path=${encodeURIComponent(join(folder, file))}`;
    await page.evaluate((target) => location.assign(target), url);
    expect(readFileSync(await (await download).path())).toEqual(readFileSync(join(folder, file)));
  }
});

test("the editor keeps a file's form, and loses neither side of a conflict", async ({ logIn }) => {
  const asWindows = (text: string) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le");
  const folder = folderWith({ "notes.txt": asWindows("größe\n") });
  const path = join(folder, "notes.txt");
  const page = await logIn("alice", `/files?file=${path}`);
  const addLine = async (line: string) => {
    await editor(page).press("Control+End");
    await page.keyboard.type(`${line}\n`);
  };

  await addLine("one");
  await page.keyboard.press("Control+s");
  await expect(page.getByText("Saved", { exact: true })).toBeVisible();
  expect(readFileSync(path)).toEqual(asWindows("größe\none\n"));

  await addLine("two");
  writeFileSync(path, "theirs");
  await openPage(page, "Jobs");
  await page.goBack();
  await button(page, "Convert to Unix text").click();
  await button(page, "Save").click();
  await expect(page.getByText("the file has changed since you opened it")).toBeVisible();
  expect(readFileSync(path, "utf8")).toBe("theirs");
  await button(page, "Overwrite it with mine").click();
  await expect.poll(() => readFileSync(path, "utf8")).toBe("größe\none\ntwo\n");
});

test("edits outlast their file, and can then be saved or discarded", async ({ logIn }) => {
  const path = join(folderWith({ "notes.txt": "old" }), "notes.txt");
  const page = await logIn("alice", `/files?file=${path}`);
  await editor(page).fill("mine");
  await openPage(page, "Jobs");
  rmSync(path);
  await page.goBack();
  await button(page, "Save").click();
  await button(page, "Overwrite it with mine").click();
  await expect(page.getByText("Unsaved changes")).toBeHidden();
  expect(readFileSync(path, "utf8")).toBe("mine");

  await editor(page).fill("unwanted");
  await button(page, "Discard").click();
  await expect(editor(page)).toHaveText("mine");
  await editor(page).fill("unwanted");
  rmSync(path);
  await button(page, "Discard").click();
  await expect(editor(page)).toBeHidden();
  await expect(page.getByRole("alert")).toContainText("notes.txt");
});

test("an upload that is refused while another page is open says so there", async ({ logIn }) => {
  const page = await logIn("alice", `/files?path=${folderWith({ "taken.txt": "old" })}`);
  const jobsPage = page.getByRole("heading", { name: "Jobs", level: 1 });
  await page.route(/files\/content/, (route) => jobsPage.waitFor().then(() => route.continue()));
  await expect(button(page, "Upload")).toBeEnabled();
  const file = { name: "taken.txt", mimeType: "text/plain", buffer: Buffer.from("new") };
  await page.getByLabel("Files to upload").setInputFiles(file);
  await openPage(page, "Jobs");
  await expect(page.getByRole("alert")).toContainText("1 file not uploaded");
});

test("an upload asks before it replaces, and resumes after the page is closed", async ({ logIn }) => {
  const piece = 32 * 2 ** 20;
  const content = randomBytes(piece + 1000);
  writeFileSync(siteFile("data.bin"), content);
  const folder = folderWith({ "data.bin": "old" });
  const page = await logIn("alice", `/files?path=${folder}`);
  const upload = async () => {
    await expect(button(page, "Upload")).toBeEnabled();
    await page.getByLabel("Files to upload").setInputFiles(siteFile("data.bin"));
    await button(page, "Replace").click();
  };

  await page.route(new RegExp(`offset=${piece}`), (route) => route.abort());
  await upload();
  await expect(section(page, "Uploads")).toContainText("Reconnecting at 32 MiB");
  await page.reload();
  await page.unrouteAll();
  await expect(page.getByRole("note")).toContainText("data.bin, 32 MiB so far");
  expect(readFileSync(join(folder, "data.bin"), "utf8")).toBe("old");

  const offsets = new Set<string | null>();
  page.on("request", (request) => {
    if (request.method() === "PATCH") offsets.add(new URL(request.url()).searchParams.get("offset"));
  });
  await upload();
  await expect(section(page, "Uploads")).toContainText("1 of 1 file uploaded");
  expect([...offsets]).toEqual([String(piece)]);
  expect(readdirSync(folder)).toEqual(["data.bin"]);
  expect(readFileSync(join(folder, "data.bin")).equals(content)).toBe(true);
});

test("a dropped folder arrives whole, and can be renamed and deleted", async ({ logIn }) => {
  const source = folderWith({ "a.txt": "a" });
  run("alice", "sh", "-c", 'cd "$0" && mkdir -p set/deep set/empty && echo b > set/deep/b.txt', source);
  const folder = folderWith();
  const page = await logIn("alice", `/files?path=${folder}`);
  await expect(page.getByText("Drop files or folders")).toBeVisible();

  const chromium = await page.context().newCDPSession(page);
  const data = { items: [], files: [join(source, "a.txt"), join(source, "set")], dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"] as const)
    await chromium.send("Input.dispatchDragEvent", { type, x: 700, y: 500, data });
  await expect(section(page, "Uploads")).toContainText("2 of 2 files uploaded");
  expect(run("alice", "diff", "--recursive", source, folder)).toBe("");

  await button(page, "Actions for set").click();
  await page.getByRole("menuitem", { name: "Rename or move" }).click();
  await page.getByRole("textbox", { name: "Name" }).fill("old");
  await answer(page, "Rename");
  await button(page, "Actions for old").click();
  await page.getByRole("menuitem", { name: "Delete" }).click();
  await answer(page, "Delete");
  await expect(row(page, "old")).toHaveCount(0);
  expect(readdirSync(folder)).toEqual(["a.txt"]);
});
