workspace: workspace
phases: [lex, parse, eval]
