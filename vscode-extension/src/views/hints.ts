// Draws the server's inlay hints as decorations, because native hints cannot be coloured.

import * as vscode from "vscode";
import { InlayHintRequest, type InlayHint } from "vscode-languageclient/node";
import type { HintData } from "../protocol";
import { SOURCES, type Server } from "../server";
import { gaps } from "./columns";

const HEAT_LEVELS = [0, 1, 2, 3, 4];
const RULER_FROM_HEAT = 2;
const TYPING_PAUSE_MS = 60;

interface Hint extends InlayHint {
  label: string;
  data: HintData;
}

export function heatColor(heat: number): vscode.ThemeColor {
  return new vscode.ThemeColor(`fieldheat.heat${heat}`);
}

export class Hints implements vscode.Disposable {
  private readonly styles = HEAT_LEVELS.map((heat) =>
    vscode.window.createTextEditorDecorationType({
      after: { color: heatColor(heat) },
      overviewRulerColor: heat >= RULER_FROM_HEAT ? heatColor(heat) : undefined,
      overviewRulerLane: vscode.OverviewRulerLane.Right,
    }),
  );
  private readonly listeners: vscode.Disposable[];
  private timer: NodeJS.Timeout | undefined;
  private round = 0;

  constructor(private readonly server: Server) {
    this.listeners = [
      server.onStatus(() => {
        this.repaint(0);
      }),
      vscode.window.onDidChangeVisibleTextEditors(() => {
        this.repaint(0);
      }),
      vscode.workspace.onDidOpenTextDocument(() => {
        this.repaint(0);
      }),
      vscode.workspace.onDidChangeTextDocument(({ document }) => {
        if (vscode.languages.match(SOURCES, document)) this.repaint(TYPING_PAUSE_MS);
      }),
    ];
  }

  dispose(): void {
    clearTimeout(this.timer);
    vscode.Disposable.from(...this.styles, ...this.listeners).dispose();
  }

  private repaint(delay: number): void {
    // Replies still under way describe an older text or profile.
    const round = ++this.round;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      for (const editor of vscode.window.visibleTextEditors) {
        void this.ask(editor.document).then((hints) => {
          if (round === this.round) this.paint(editor, hints);
        });
      }
    }, delay);
  }

  private async ask(document: vscode.TextDocument): Promise<Hint[]> {
    if (!this.server.status.profile || !vscode.languages.match(SOURCES, document)) return [];
    try {
      const client = await this.server.client();
      const hints = await client.sendRequest(InlayHintRequest.type, {
        textDocument: client.code2ProtocolConverter.asTextDocumentIdentifier(document),
        range: { start: { line: 0, character: 0 }, end: { line: document.lineCount, character: 0 } },
      });
      return (hints ?? []) as Hint[];
    } catch {
      // No numbers are better than old ones. A dead server is reported elsewhere.
      return [];
    }
  }

  private paint(editor: vscode.TextEditor, hints: Hint[]): void {
    const margins = gaps(
      hints.map(({ position, label, data }) => ({
        line: position.line,
        text: editor.document.lineAt(position.line).text,
        label,
        group: data.kind === "member" ? data.typeName : undefined,
      })),
      Number(editor.options.tabSize),
    );
    const drawn = hints.map(({ position, label, data }, index) => ({
      heat: data.stale ? 0 : data.heat,
      range: new vscode.Range(position.line, position.character, position.line, position.character),
      renderOptions: {
        after: {
          // CSS would collapse runs of ordinary spaces.
          contentText: label.replaceAll(" ", "\u00a0"),
          margin: `0 0 0 ${margins[index] ?? 0}ch`,
          fontStyle: data.stale || data.uncertain ? "italic" : "normal",
        },
      },
    }));
    this.styles.forEach((style, heat) => {
      editor.setDecorations(
        style,
        drawn.filter((hint) => hint.heat === heat),
      );
    });
  }
}
