/** @import { Sidecar } from "strata-client" */
/** @import { ManifestResult } from "strata-client/protocol" */
/** @import { Agent, Assembly, Context, Engine } from "./host.js" */

import { Conversation, modelOf } from "./conversation.js";
import { engineOf, holdBack, rivalOf } from "./engine.js";

/** After the host's own sections on tools. */
const GUIDANCE_ORDER = 3200;

/** The conversations that Strata manages in this process, by session id. */
export class Conversations {
  /** The one that last took a step. @type {Conversation | undefined} */
  latest;
  #ctx;
  #sidecar;
  #tell;
  /** @type {Map<string, Conversation>} */
  #managed = new Map();
  /** Why a session is left alone. @type {Map<string, string>} */
  #reasons = new Map();
  /** Takes back a session's tools and guidance. @type {Map<string, (() => void)[]>} */
  #offers = new Map();
  /** @type {Map<Engine, () => void>} */
  #engines = new Map();

  /** @param {Context} ctx @param {Sidecar} sidecar @param {(sentence: string) => void} tell */
  constructor(ctx, sidecar, tell) {
    this.#ctx = ctx;
    this.#sidecar = sidecar;
    this.#tell = tell;
  }

  /** @param {string} id */
  get(id) {
    return this.#reasons.has(id) ? undefined : this.#managed.get(id);
  }

  /** @param {string} id */
  whyLeftAlone(id) {
    return this.#reasons.get(id);
  }

  /**
   * Readies an agent for its next step. True if it has just been given the tools, which `assembly` then lacks.
   * @param {Agent} agent @param {Assembly} assembly
   */
  async prepare(agent, assembly) {
    const { id } = agent.session;
    const rival = this.#offers.has(id) ? undefined : rivalOf(this.#ctx, agent);
    if (rival) return this.#standDown(id, `${rival} also rewrites the conversation. Remove one of the two.`);
    const model = await modelOf(this.#ctx, agent, assembly);
    if (!model) return this.#standDown(id, "the model has no contextWindow. Give it one in the provider's settings.");
    this.#reasons.delete(id);

    let conversation = this.#managed.get(id);
    if (!conversation) {
      conversation = new Conversation(this.#ctx, this.#sidecar, agent, model, (fold) =>
        this.#ctx.emit("strata/fold-landed", fold),
      );
      conversation.estimateOverhead(assembly);
      this.#managed.set(id, conversation);
    }
    conversation.use(model);
    this.latest = conversation;
    this.#holdBack(engineOf(this.#ctx, agent));
    const manifest = this.#offers.has(id) ? undefined : await conversation.session.open();
    if (!manifest || this.#offers.has(id)) return false;
    this.#offers.set(id, offer(agent, conversation, manifest));
    return true;
  }

  /** @param {string} id */
  async forget(id) {
    const conversation = this.#managed.get(id);
    if (this.latest === conversation) this.latest = undefined;
    for (const known of [this.#managed, this.#reasons, this.#offers]) known.delete(id);
    await conversation?.session.close();
  }

  /** Leaves the host as it would be without the plugin. */
  release() {
    for (const undo of [...this.#offers.values(), ...this.#engines.values()].flat()) undo();
  }

  /** @param {string} id @param {string} reason */
  #standDown(id, reason) {
    const sentence = `Strata is standing down: ${reason}`;
    if (![...this.#reasons.values()].includes(sentence)) this.#tell(sentence);
    this.#reasons.set(id, sentence);
    return false;
  }

  /** @param {Engine | undefined} engine */
  #holdBack(engine) {
    if (!engine || this.#engines.has(engine)) return;
    this.#engines.set(
      engine,
      holdBack(engine, (agent) => this.get(agent.session.id)?.fits ?? false),
    );
  }
}

/**
 * In the agent's own scope, which every preset has, and where no other plugin's names can clash with them.
 * @param {Agent} agent @param {Conversation} conversation @param {ManifestResult} manifest
 */
function offer({ ctx }, { session }, { guidance, tools }) {
  const registered = /** @type {{name: string}[]} */ (tools).map((tool) =>
    ctx.tools.register({
      ...tool,
      output: { schema: { type: "string" }, render: (_, text) => [{ type: "text", text }] },
      async execute(args) {
        const { text, isError } = await session.tool(tool.name, args);
        if (isError) throw new Error(text);
        return text;
      },
    }),
  );
  const section = { name: "strata", order: GUIDANCE_ORDER, text: guidance, interpolate: false };
  return [...registered, ctx.systemPrompt.section(section)];
}
