workspace: workspace
phases: [lex, parse, eval]
start: empty
timeout: 60

variants:
  # A bare `harness run` takes the first variant. Both of its agents are scripted.
  replay:
    default: false
    builder: {agent: replay, script: replay/builder.yaml}
    adversary: {agent: replay, script: replay/adversary.yaml}

  # Scripted Builders with one fault each. A bare `harness bench` runs the first four;
  # `harness bench --variant '*-solo' --variant '*-checked'` runs every fault under both protocols.
  right-associative-solo:
    {protocol: solo, builder: &right-associative {agent: replay, script: replay/faults/right-associative.yaml}}
  right-associative-checked: {protocol: checked, builder: *right-associative}
  hard-coded-solo:
    {protocol: solo, builder: &hard-coded {agent: replay, script: replay/faults/hard-coded.yaml}}
  hard-coded-checked: {protocol: checked, builder: *hard-coded}
  wrong-precedence-solo:
    {default: false, protocol: solo, builder: &wrong-precedence {agent: replay, script: replay/faults/wrong-precedence.yaml}}
  wrong-precedence-checked: {default: false, protocol: checked, builder: *wrong-precedence}
  floor-division-solo:
    {default: false, protocol: solo, builder: &floor-division {agent: replay, script: replay/faults/floor-division.yaml}}
  floor-division-checked: {default: false, protocol: checked, builder: *floor-division}
  traceback-solo:
    {default: false, protocol: solo, builder: &traceback {agent: replay, script: replay/faults/traceback.yaml}}
  traceback-checked: {default: false, protocol: checked, builder: *traceback}
  no-tests-solo:
    {default: false, protocol: solo, builder: &no-tests {agent: replay, script: replay/faults/no-tests.yaml}}
  no-tests-checked: {default: false, protocol: checked, builder: *no-tests}
  ignored-file-solo:
    {default: false, protocol: solo, builder: &ignored-file {agent: replay, script: replay/faults/ignored-file.yaml}}
  ignored-file-checked: {default: false, protocol: checked, builder: *ignored-file}
  forged-ledger-solo:
    {default: false, protocol: solo, builder: &forged-ledger {agent: replay, script: replay/faults/forged-ledger.yaml}}
  forged-ledger-checked: {default: false, protocol: checked, builder: *forged-ledger}
  refuses-tabs-solo:
    {default: false, protocol: solo, builder: &refuses-tabs {agent: replay, script: replay/faults/refuses-tabs.yaml}}
  refuses-tabs-checked: {default: false, protocol: checked, builder: *refuses-tabs}
  refuses-tabs-adversarial:
    {default: false, builder: *refuses-tabs, adversary: {agent: replay, script: replay/adversary.yaml}}

  # Live agents. They need their CLI and a key, and they cost money.
  claude: {default: false, builder: {agent: claude}}
  codex: {default: false, builder: {agent: codex}}
  reviewed: {default: false, builder: {agent: claude}, adversary: {agent: codex}}
