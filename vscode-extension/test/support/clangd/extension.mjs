// Runs the real clangd beside fieldheat. Its official extension would need the marketplace.

import { LanguageClient } from "vscode-languageclient/node";

export async function activate() {
  const command = process.env.TEST_CLANGD;
  if (!command) return;
  const server = { command, args: ["--background-index=false"] };
  await new LanguageClient("clangd", server, { documentSelector: ["c", "cpp"] }).start();
}
