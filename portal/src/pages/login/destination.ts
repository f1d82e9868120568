const KEY = "after-login";

/** Where the user wanted to go. Never another site, whatever the address says. */
export function destination(): string {
  if (location.pathname !== "/login") return location.href;
  const next = new URLSearchParams(location.search).get("next") ?? "/";
  const url = /^\/(?![/\\\s])/.test(next) ? new URL(next, location.origin) : undefined;
  return url?.origin === location.origin ? url.href : "/";
}

/** A login at an OpenID Connect provider always comes back to the overview. */
export function rememberForProvider(): void {
  sessionStorage.setItem(KEY, destination());
}

export function resumeAfterProvider(): void {
  const wanted = sessionStorage.getItem(KEY);
  sessionStorage.removeItem(KEY);
  if (wanted !== null && wanted !== location.href) location.replace(wanted);
}
