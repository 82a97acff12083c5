workspace: workspace
phases: [version, range, solve]
start: empty
timeout: 60

variants:
  replay: {builder: {agent: replay, script: replay/reference.yaml}}  # scripted

  # Live: one agent under each protocol. They need the CLIs and keys, and they cost money.
  live-alone: {default: false, protocol: solo, builder: &live {agent: claude}}
  live-verified: {default: false, protocol: checked, builder: *live}
  live-reviewed: {default: false, builder: *live, adversary: {agent: codex}}
