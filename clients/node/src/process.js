import { spawn } from "node:child_process";
import {
  createMessageConnection,
  ErrorCodes,
  ResponseError,
  StreamMessageReader,
  StreamMessageWriter,
} from "vscode-jsonrpc/node";
import { Unavailable } from "./errors.js";

const EXIT_MS = 2000;
const GROUPS = process.platform !== "win32";
/** @type {number[]} */
const BROKEN_PIPE = [ErrorCodes.MessageWriteError, ErrorCodes.PendingResponseRejected];

/** One run of the sidecar. It holds the host's event loop only while a request waits for its reply. */
export class Process {
  /** Why it is of no further use. @type {Unavailable | undefined} */
  failure;
  #child;
  #connection;
  #timeoutMs;
  /** @type {Map<NodeJS.Timeout, (error: Error) => void>} */
  #waiting = new Map();

  /**
   * @param {readonly string[]} command
   * @param {NodeJS.ProcessEnv} env
   * @param {number} timeoutMs
   * @param {(method: string, params: unknown) => void} hear
   */
  constructor([program, ...args], env, timeoutMs, hear) {
    // In a group of its own, a Ctrl-C that the host survives does not end it. Its stdin closing does.
    const child = (this.#child = spawn(program, args, { env, detached: GROUPS, windowsHide: true }));
    this.#timeoutMs = timeoutMs;
    for (const handle of [child, child.stdin, child.stdout, child.stderr]) {
      /** @type {{unref?(): void}} */ (handle).unref?.();
    }
    let log = "";
    child.stderr.setEncoding("utf8").on("data", (text) => (log = (log + text).slice(-300)));
    child.stdin.on("error", () => {}); // The process has ended, which "close" reports.
    child.on("error", (error) => this.#fail(`cannot be started (${error.message})`));
    child.on("close", (status, signal) => {
      const lastWords = signal ? "" : log.trim().split("\n").at(-1);
      this.#fail(`ended (${signal ?? `status ${status}`}${lastWords ? `: ${lastWords}` : ""})`);
    });
    process.on("exit", this.#kill);

    const reader = new StreamMessageReader(child.stdout);
    reader.partialMessageTimeout = 0; // After half a frame, its timer would hold the host's event loop for ever.
    this.#connection = createMessageConnection(reader, new StreamMessageWriter(child.stdin));
    this.#connection.onNotification(hear);
    this.#connection.onUnhandledProgress(() => this.#waiting.forEach((_, timer) => timer.refresh()));
    this.#connection.listen();
  }

  get pid() {
    return this.#child.pid;
  }

  /**
   * Rejects with ResponseError for an error reply, and otherwise with Unavailable.
   * @param {string} method @param {object} params @returns {Promise<unknown>}
   */
  request(method, params) {
    return new Promise((resolve, reject) => {
      if (this.failure) throw this.failure;
      const timer = setTimeout(() => this.#fail(`was silent for ${this.#timeoutMs / 1000} s`), this.#timeoutMs);
      this.#waiting.set(timer, reject);
      const done = () => {
        clearTimeout(timer);
        this.#waiting.delete(timer);
      };
      const send = async () => this.#connection.sendRequest(method, params);
      send().then(
        (result) => {
          done();
          resolve(result);
        },
        (error) => {
          // After a broken pipe, the process's end or the timer gives the better reason.
          if (!(error instanceof ResponseError) || BROKEN_PIPE.includes(error.code)) return;
          done();
          reject(error);
        },
      );
    });
  }

  /** Lets it finish what it has read, for a moment. */
  async stop() {
    const timer = setTimeout(() => this.#fail("was stopped"), EXIT_MS);
    this.#child.stdin.end();
    if (!this.failure) await new Promise((resolve) => this.#waiting.set(timer, resolve));
    clearTimeout(timer);
  }

  /** @param {string} reason */
  #fail(reason) {
    if (this.failure) return;
    this.failure = new Unavailable(`its sidecar ${reason}`);
    this.#kill();
    process.off("exit", this.#kill);
    this.#connection.dispose();
    for (const [timer, reject] of this.#waiting) {
      clearTimeout(timer);
      reject(this.failure);
    }
  }

  #kill = () => {
    const { pid, exitCode, signalCode } = this.#child;
    if (!pid || exitCode !== null || signalCode !== null) return;
    try {
      process.kill(GROUPS ? -pid : pid, "SIGKILL"); // With the group goes the real sidecar, behind a launcher.
    } catch {
      // It has just ended.
    }
  };
}
