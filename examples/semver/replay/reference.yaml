# A scripted Builder that commits the reference solution.
source: ../workspace
phases:
  version:
    - {message: Read and order versions, copy: [src/version.js, test/version.test.js]}
  range:
    - {message: Match versions against ranges, copy: [src/range.js, test/range.test.js]}
  solve:
    - {message: Answer questions about whole ranges, copy: [src/solve.js, test/solve.test.js]}
