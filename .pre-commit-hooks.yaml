- id: harness-check
  name: harness check
  description: Says whether what you are about to commit fails, needs your review, or holds.
  entry: harness check
  args: [--quick, --base, HEAD]
  language: system  # an environment of pre-commit's own would come before the project's on PATH
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
