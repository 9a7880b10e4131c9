// Names from binaries and sources must stay text. VS Code reads markup in places that look plain.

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
