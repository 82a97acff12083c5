workspace: workspace
phases: [lex, parse, eval]
start: empty
timeout: 60

variants:
  # A bare `harness run` takes the first variant. Both of its agents are scripted.
  replay:
    default: false
    builder: {agent: replay, script: replay/builder.yaml}
    adversary: &adversary {agent: replay, script: replay/adversary.yaml}

  # Scripted Builders with one fault each. The list makes two variants of each, NAME-solo and NAME-checked.
  # A bare `harness bench` runs the first four, and `--variant '*-solo,*-checked'` runs them all.
  right-associative: &both
    protocol: [solo, checked]
    builder: {agent: replay, script: replay/faults/right-associative.yaml}
  hard-coded: {<<: *both, builder: {agent: replay, script: replay/faults/hard-coded.yaml}}
  "*":  # named by its lists alone
    <<: *both
    default: false
    builder:
      agent: replay
      script:
        - replay/faults/wrong-precedence.yaml
        - replay/faults/floor-division.yaml
        - replay/faults/traceback.yaml
        - replay/faults/no-tests.yaml
        - replay/faults/ignored-file.yaml
        - replay/faults/forged-ledger.yaml
        - &tabs replay/faults/refuses-tabs.yaml
  refuses-tabs-adversarial: {default: false, builder: {agent: replay, script: *tabs}, adversary: *adversary}

  # Live agents. They need their CLI and a key, and they cost money.
  claude: {default: false, builder: claude}
  codex: {default: false, builder: codex}
  reviewed: {default: false, builder: claude, adversary: codex}
