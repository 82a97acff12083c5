// Written by `harness hook install opencode`; `harness hook uninstall opencode` removes it.
// opencode has no command hooks, so this plug-in runs the same lines as other CLIs do, and acts on the answers.
import { execFile } from "node:child_process"

const LINES = {}

const textOf = (parts) => parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n")

// What both forms of the plug-in share. `tell(id, message)` speaks to the user alone.
const hookFor = (directory, tell) => {
  const briefs = new Map() // by session: what its agent is told before it works

  const ask = async (event, id, fields) => {
    const printed = await new Promise((resolve, reject) => {
      const ended = (error, output) => (error ? reject(error) : resolve(output))
      const child = execFile("/bin/sh", ["-c", LINES[event]], { cwd: directory }, ended)
      child.stdin.on("error", () => {}).end(JSON.stringify({ session_id: id, cwd: directory, ...fields }))
    })
    const answer = JSON.parse(printed.trim() || "{}")
    if (answer.hookSpecificOutput) briefs.set(id, answer.hookSpecificOutput.additionalContext)
    if (answer.systemMessage) await tell(id, answer.systemMessage)
    return answer
  }

  const prompted = async (id, prompt) => {
    if (!briefs.has(id)) {
      briefs.set(id, "")
      await ask("start", id, {})
    }
    await ask("prompt", id, { prompt })
  }

  const guarded = (id, work) =>
    work().catch((error) => tell(id, `harness: NOT VERIFIED: the hook failed: ${error}`).catch(() => {}))

  return { briefs, ask, prompted, guarded }
}

// For opencode 1. Nothing can hold a turn open there, so the agent is sent back by a new message.
export const Harness = async ({ client, directory }) => {
  if (process.env.HARNESS_ROLE) return {}
  const tell = (_, message) => client.tui.showToast({ body: { message, variant: "info", duration: 15000 } })
  const { briefs, ask, prompted, guarded } = hookFor(directory, tell)
  const verifying = new Set()

  const stopped = async (id) => {
    const last = (await client.session.messages({ path: { id } })).data?.at(-1)
    if (last?.info.role !== "assistant" || last.info.error) return ask("stop", id, { status: "aborted" })
    const { agent, providerID, modelID, variant } = last.info
    const answer = await ask("stop", id, { permission_mode: agent, last_assistant_message: textOf(last.parts) })
    if (answer.decision !== "block") return
    const parts = [{ type: "text", text: answer.reason }]
    verifying.delete(id)
    await client.session.promptAsync({ path: { id }, body: { agent, model: { providerID, modelID }, variant, parts } })
  }

  return {
    "chat.message": ({ sessionID: id }, { parts }) =>
      guarded(id, async () => {
        const isSubagent = (await client.session.get({ path: { id } })).data?.parentID
        if (!isSubagent) await prompted(id, textOf(parts))
      }),
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      if (briefs.get(sessionID)) system.push(briefs.get(sessionID))
    },
    event: async ({ event }) => {
      const id = event.properties?.sessionID
      if (event.type !== "session.idle" || !briefs.has(id) || verifying.has(id)) return
      verifying.add(id)
      await guarded(id, () => stopped(id))
      verifying.delete(id)
    },
  }
}

// For opencode 2. It has no toast for a plug-in, but shows the description of a message that wakes nobody.
const setup = async ({ session, event, location }) => {
  if (process.env.HARNESS_ROLE) return
  const held = new Map() // by session: lines that wait for its turn to end, as any message would prolong it
  const tell = async (id, message) => held.set(id, [...(held.get(id) ?? []), message])
  const { briefs, ask, prompted, guarded } = hookFor(location.directory, tell)
  const take = (id) => {
    const lines = held.get(id) ?? []
    held.delete(id)
    return lines.join("\n")
  }

  await session.hook("prompt", ({ sessionID, prompt }) =>
    guarded(sessionID, async () => {
      if (!(await session.get({ sessionID })).parentID) await prompted(sessionID, prompt.text)
    }),
  )
  await session.hook("context", ({ sessionID, system }) => {
    if (briefs.get(sessionID)) system.push({ type: "text", text: briefs.get(sessionID) })
  })
  await session.hook("experimental.idle", ({ sessionID, background }) =>
    guarded(sessionID, async () => {
      if (!briefs.has(sessionID)) return
      const last = (await session.context({ sessionID })).findLast((message) => message.type === "assistant")
      const answer = await ask("stop", sessionID, {
        permission_mode: last?.agent,
        last_assistant_message: textOf(last?.content ?? []),
        background_tasks: background.map((task) => ({ ...task, type: task.kind, id: task.shellID })),
      })
      if (answer.decision !== "block") return
      await session.synthetic({ sessionID, text: answer.reason, description: take(sessionID) })
    }),
  )

  const ended = async ({ type, data }) => {
    const sessionID = data?.sessionID
    if (!briefs.has(sessionID) || !/^session\.execution\.(succeeded|failed|interrupted)$/.test(type)) return
    if (!type.endsWith("succeeded")) await guarded(sessionID, () => ask("stop", sessionID, { status: "aborted" }))
    const text = take(sessionID)
    if (text) await session.synthetic({ sessionID, text, description: text, resume: false })
  }
  const ending = new AbortController()
  const listen = async () => {
    for await (const each of event.subscribe({ signal: ending.signal })) await ended(each).catch(() => {})
  }
  listen().catch(() => {})
  return () => ending.abort()
}

export default { id: "harness", server: Harness, setup }
