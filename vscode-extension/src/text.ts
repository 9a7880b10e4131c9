// Fits names from binaries and sources for display. VS Code reads markup in places that look plain.

/** For the status bar and quick picks, which turn `$(name)` into an icon. */
export function withoutIcons(text: string): string {
  return text.replaceAll("$(", "\\$(");
}

/** For notifications, which turn `[label](command:…)` into a link and have no escape for it. */
export function withoutLinks(text: string): string {
  return text.replaceAll("](", "]\u200b(");
}

export function escapeHtml(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

const FITS_SIDEBAR = 24;

/** A long qualified name would push the share out of a narrow view. Its end says the most. */
export function shortTypeName(name: string): string {
  if (name.length <= FITS_SIDEBAR) return name;
  let depth = 0;
  const outer = name.replace(/->|[^]/g, (token) => {
    if (token === "<") return depth++ === 0 ? "<…" : "";
    if (token === ">") depth--;
    return depth > 0 ? "" : token;
  });
  const parts = outer.split("::").filter((part) => part !== "(anonymous namespace)");
  const lastTwo = parts.slice(-2).join("::");
  return lastTwo.length <= FITS_SIDEBAR ? lastTwo : parts.slice(-1).join();
}
