// Keeps our hover above clangd's and rust-analyzer's, which would push it out of sight.

import * as vscode from "vscode";
import { HoverRequest } from "vscode-languageclient/node";
import { SOURCES, type Server } from "../server";

export function registerHover(server: Server): vscode.Disposable {
  const provider: vscode.HoverProvider = {
    async provideHover(document, position, token) {
      if (!server.status.profile) return undefined;
      const client = await server.client();
      const params = client.code2ProtocolConverter.asTextDocumentPositionParams(document, position);
      return client.protocol2CodeConverter.asHover(
        await client.sendRequest(HoverRequest.type, params, token),
      );
    },
  };
  let registration = vscode.languages.registerHoverProvider(SOURCES, provider);
  // The provider registered last comes first, and there is no event for another one's arrival.
  // A language server's first diagnostics are the nearest sign.
  const moveToFront = (): void => {
    registration.dispose();
    registration = vscode.languages.registerHoverProvider(SOURCES, provider);
  };
  return vscode.Disposable.from(
    vscode.window.onDidChangeActiveTextEditor(moveToFront),
    vscode.languages.onDidChangeDiagnostics(moveToFront),
    { dispose: () => void registration.dispose() },
  );
}
