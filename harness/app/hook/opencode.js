// Written by `harness hook install opencode`; `harness hook uninstall opencode` removes it.
// opencode has no command hooks, so this plug-in runs the same lines as other CLIs do, and acts on the answers.
import { execFile } from "node:child_process"

const LINES = {}

export const Harness = async ({ client, directory }) => {
  if (process.env.HARNESS_ROLE) return {}
  const briefs = new Map() // by session: what its agent is told of the gates
  const verifying = new Set()

  const tell = (message) => client.tui.showToast({ body: { message, variant: "info", duration: 15000 } })
  const failed = (error) => tell(`harness: the hook failed, so nothing was verified: ${error}`).catch(() => {})
  const isSubagent = async (id) => Boolean((await client.session.get({ path: { id } })).data?.parentID)
  const textOf = (parts) => parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n")

  const ask = async (event, id, fields) => {
    const printed = await new Promise((resolve, reject) => {
      const ended = (error, output) => (error ? reject(error) : resolve(output))
      const child = execFile("/bin/sh", ["-c", LINES[event]], { cwd: directory }, ended)
      child.stdin.on("error", () => {}).end(JSON.stringify({ session_id: id, cwd: directory, ...fields }))
    })
    const answer = JSON.parse(printed.trim() || "{}")
    if (answer.hookSpecificOutput) briefs.set(id, answer.hookSpecificOutput.additionalContext)
    if (answer.systemMessage) await tell(answer.systemMessage)
    return answer
  }

  const prompted = async (id, parts) => {
    if (await isSubagent(id)) return
    if (!briefs.has(id)) {
      briefs.set(id, "")
      await ask("start", id, {})
    }
    await ask("prompt", id, { prompt: textOf(parts) })
  }

  const stopped = async (id) => {
    const last = (await client.session.messages({ path: { id } })).data?.at(-1)
    if (last?.info.role !== "assistant" || last.info.error) return // the user broke it off, or the API failed
    const { agent, providerID, modelID } = last.info
    const answer = await ask("stop", id, { permission_mode: agent, last_assistant_message: textOf(last.parts) })
    if (answer.decision !== "block") return
    const body = { agent, model: { providerID, modelID }, parts: [{ type: "text", text: answer.reason }] }
    verifying.delete(id)
    await client.session.promptAsync({ path: { id }, body })
  }

  return {
    "chat.message": ({ sessionID }, { parts }) => prompted(sessionID, parts).catch(failed),
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      if (briefs.get(sessionID)) system.push(briefs.get(sessionID))
    },
    event: async ({ event }) => {
      const id = event.properties?.sessionID
      if (event.type !== "session.idle" || !briefs.has(id) || verifying.has(id)) return
      verifying.add(id)
      await stopped(id).catch(failed)
      verifying.delete(id)
    },
  }
}
