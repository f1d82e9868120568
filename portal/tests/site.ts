import { execFileSync } from "node:child_process";
import { join } from "node:path";

export type User = "alice" | "bob" | "carol";

function setting(name: string): string {
  const value = process.env[name];
  if (value === undefined) throw new Error(`${name} is not set; run these tests with scripts/test browser`);
  return value;
}

export const portalUrl = () => setting("PORTAL_URL");
export const password = () => setting("PASSWORD");
export const siteFile = (name: string) => join(setting("SITE_FOLDER"), name);
export const homeOf = (user: User) => join(setting("CONTAINED_DIR"), user);

/** The output of a command that must succeed, run as that user in their home. */
export function run(user: User, ...words: string[]): string {
  const env = { PATH: setting("PATH"), MUSTER_HOME: setting("MUSTER_HOME"), HOME: homeOf(user) };
  const asUser = [`--reuid=${user}`, `--regid=${user}`, "--init-groups"];
  return execFileSync("setpriv", [...asUser, ...words], {
    cwd: homeOf(user),
    env,
    encoding: "utf8",
    stdio: "pipe",
  }).trim();
}

export function submit(user: User, script: string, ...options: string[]): string {
  return run(user, "sbatch", "--parsable", ...options, "--wrap", script);
}

export function daemon(verb: "start" | "kill", name: string): void {
  execFileSync("daemon", [verb, name], { stdio: "ignore" });
}

export function loginLink(user: User): string {
  return run(user, "muster", "web", "--link", "--url", portalUrl());
}
