/** @import { Sessions } from "./sessions.js" */

import * as vscode from "vscode";
import { details, gauge, inert } from "./text.js";

const BACKGROUNDS = {
  normal: undefined,
  tight: new vscode.ThemeColor("statusBarItem.warningBackground"),
  critical: new vscode.ThemeColor("statusBarItem.errorBackground"),
};

/** @param {Sessions} sessions */
export function statusBar(sessions) {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right, 100);
  item.name = "Strata";
  item.command = "strata.sessions.focus";
  const listener = sessions.onChange(() => {
    const { current, trouble } = sessions;
    if (!current && !trouble) return item.hide();
    item.text = current ? `$(layers) Strata ${gauge(current)}` : "$(warning) Strata unavailable";
    item.tooltip = inert(current ? details(current) : String(trouble));
    item.backgroundColor = BACKGROUNDS[current?.pressure.stage ?? "normal"];
    item.show();
  });
  return vscode.Disposable.from(item, listener);
}
