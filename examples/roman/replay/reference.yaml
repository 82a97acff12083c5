# A scripted Builder that commits the reference solution.
source: ../workspace
phases:
  roman:
    - {message: Convert Roman numerals in both directions, copy: [roman.py, test_roman.py]}
