workspace: workspace
start: empty
timeout: 60
limits: {rounds: 3}

variants:
  replay: {builder: {agent: replay, script: replay/reference.yaml}}  # scripted

  # Live: one agent under three prompt sizes. They need the CLI and a key, and they cost money.
  prompt-terse: {default: false, builder: &live {agent: claude}, command: "#terse >>roman"}
  prompt-thorough: {default: false, builder: *live, command: "#thorough >>roman"}
  prompt-handbook: {default: false, builder: *live, command: "#handbook >>roman"}
