"""The vocabulary of expectations, as sources of verbose, case-blind regular expressions."""

NUMBER = r"[-+−]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
QUOTED = r"""(?:``.+?``|`[^`]+`|"[^"]*"|'[^']*'|“[^”]*”|‘[^’]*’)"""

# Every check runs there anyway.
PLACE = r"""(?:(?:from|in|at|on)\s+(?:the\s+|a\s+)?(?:(?:repo|repository|project|workspace)\s+root
    |(?:clean|cold|fresh)\s+(?:checkout|clone|(?:work(?:ing)?\s*)?tree))
    |(?:after|with)\s+(?:all|the|these)\s+(?:changes?|edits))\b"""

# What may follow a whole clause, and what lies between two.
END = rf"""(?=\s+{PLACE}|\s*(?:$|[,;()✓✅]|[.!](?:\s|$))
    |\s+(?:and|but|with|[-–—]+|\#)\s|\s+(?:without|including)\s)"""
GAP = rf"(?:{PLACE}|[\s,;:()✓✅]|[.!](?=\s|$)|(?:and|but|with|then|[-–—]+|\#)(?=\s))*"
JOINT = r"\s*[,;]\s*(?:and\s+)?|\s+and\s+|\s+\("
CLAUSE_END = r"[,;(]|\)|\.\s|:\s|\s(?:and|[-–—]+|\#)\s|\s(?=-+>|=>|→)"

EXPECTED = r"""(?:expect(?:ed|s)?(?:\s+(?:output|stdout|result|outcome))?\s*(?::|=>?|-+>|→|\s[-–—]\s)
    | (?:output|stdout|result)\s*: | expect(?:ed|s)?\s(?:\s*(?:it\s+|them\s+)?to\s)?)[\s✓✅]*"""
MODAL = r"""(?:(?:it|they|which|that|(?:this|these|the(?:\s+next)?|all|both|each|every)
        (?:\s+(?:commands?|one|of\s+(?:these|them)))?)\s+)??
    (?:(?:should|must|shall|will|has\s+to)\s+)(?:(?:still|also|now|all|both|each)\s+)*
    | (?:(?:it|they|which|that|this|(?:this|the)\s+command)\s+)?(?:(?:still|also|now|all|both|each)\s+)*"""
ARROW = r"(?:[-–—]+>|=>|→|⇒|⟶)\s*"
PRINTS = r"prints?(?:\s+exactly)?(?::\s*|\s+)"
CONTAINS = r"(?:(?:the\s+|its\s+)?(?:output|stdout)\s+(?:should\s+|must\s+)?)?contains?(?::\s*|\s+)"
MATCHES = rf"(?:(?:output|stdout)\s+)?match(?:es)?:?\s+`?/(.+?)/((?-i:[ims]*))`?{END}"
AND_QUOTED = rf"\s*(?:,\s*and|,|and)\s+({QUOTED}){END}"
LITERAL = rf"(?:{NUMBER}|(?-i:True|False|None|true|false|null))(?!,\d){END}"
ONE_WORD = r"\S+?(?=\s*$|[,;]\s|\s+and\s+(?:exit|no\s))"
# After "Expected:", these words are the output itself, and those of the second kind only in a comment.
OUTPUT_WORD = rf"(?:ok|okay|success|successful|failure){END}"
COMMENT_WORD = rf"(?:green|clean|works?|passed|passing|nothing|complete|finish|build|run){END}"
FOLLOWS_TEXT = r"""(?P<verb>(?:contains?|prints?)\s|match(?:es)?\s+/)
    | exit|no[\sn]|error\s|fails?\b|pass(?:es)?\b|succeed|holds|time"""

_SUBJECT = r"(?:(?:all|the|existing|new|unit|full|whole)\s+){0,3}(?:(?:tests?|checks?|suite|build|lint)\s+)?"
_PASSES = rf"""{_SUBJECT}(?:pass(?:es|ed|ing)?|succeeds?|success(?:ful)?|ok(?:ay)?|works?
    | pass[ae]|pasa|通过|통과
    | (?:(?:is|are|be|stays?|remains?)\s+)?(?:still\s+)?(?:green|clean)
    | exits?\s+(?:with\s+)?(?:zero|cleanly|successfully)
    | (?:runs?|completes?|builds?|compiles?|finish(?:es)?)(?:\s+(?:clean|green))?)
    (?:\s+(?:cleanly|successfully|locally|again|too))?"""
_STATUS = r"(?:exit(?:\s+(?:code|status))?|status|code)"
_NON_ZERO = r"non[-‐‑‒–—−\s]?zero"
_EXCEPTION = r"(?-i:(?:\w+\.)*[A-Z]\w*(?:Error|Exception)|KeyboardInterrupt|StopIteration|SystemExit)"

KEYWORD = rf"""(?:
      (?:exit(?:s|ed)?(?:\s+with)?(?:\s+(?:an?\s+)?{_STATUS})?|returns?\s+exit(?:\s+(?:code|status))?
        |return\s+code|rc)(?:\s+(?:is|of))?\s*[:=]?\s*`?(?P<code>\d{{1,3}})`?
    | (?P<clean_error>(?:(?:prints?|writes?|reports?)\s+)?(?:an?\s+)?(?:(?:clear|clean|one-line)\s+)?
        error(?:\s+message)?\s+(?:to|on)\s+`?stderr`?)
    | (?P<fails>(?:(?:exits?|returns?)\s+)?(?:with\s+)?(?:an?\s+)?{_NON_ZERO}(?:\s+{_STATUS})?
        | {_STATUS}\s*(?:is\s+|:\s*)?(?:{_NON_ZERO}|(?:!=|≠)\s*0) | fails?)
    | (?:an?\s+)?`?(?P<exception>{_EXCEPTION})`?
    | (?:raises?|throws?)\s+(?:an?\s+)?`?(?P<raised>(?-i:(?:\w+\.)*[A-Z]\w+))`?
    | (?P<no_output>(?:(?:prints?|produces?|gives?|has|have|returns?|finds?|shows?|outputs?)\s+)?
        (?:no\s+(?:output|match(?:es)?)|nothing|empty\s+output)
        | (?:returns?|finds?|shows?)\s+(?:no|0|zero)\s+(?:results|hits|matches))
    | (?P<no_traceback>(?:no|without(?:\s+a)?)\s+(?:traceback|stack\s*trace))
    | (?P<holds_on_empty>holds\s+on\s+empty)
    | time-?out:?\s+(?P<timeout>[1-9]\d{{0,5}}(?:\.\d+)?)\s*(?:s|seconds)
    | (?P<passes>{_PASSES})
    | (?P<harmless>(?:(?:reports?|shows?|has|gives?|produces?)\s+)?(?:no|0|zero|without(?:\s+any)?)\s+
        (?:(?:type|lint|test)\s+)?(?:failures?|errors?|regressions?))
    ){END}"""

STARTS_FAILING = rf"""{_EXCEPTION}\b
    | (?:fails?|raises?|throws?|exits?\s+{_NON_ZERO})\s+(?!if|when|unless|before|until|only|on\b|no)"""
HEDGE = r"""\b(?:if|unless|when|whenever|until|before|after|otherwise|or|either|except|may|might|sometimes
    |never|not|currently|previously|used\s+to)\b|n['’]t\b"""
IN_REMARK = r"(?:[—–]|\s-(?!\S)|\bincluding\s)[^.;:]*$"
PURPOSE = r",\s+(?:confirming|verifying|covering|proving)\s[^.;:]*$"
WHAT_IS_COUNTED = (
    r"\s*\((?![^()]*(?:%|\b(?:or|if|unless|except|only|exit|no|under|skip\w*|warn\w*)\b))[^()]*\)"
)
# A number or a bound in a remark may be a demand ("under 5 s"), unless it counts the tests.
FIGURE = r"""(?<![\w.§#])(?<![a-z]-)(?<!step\s)(?<!task\s)(?<!phase\s)(?<!plan\s)(?<!wave\s)
    \d+(?![\d.]|\s+(?:existing|new|original|added)\s*(?:$|\+)
        |\s+(?:(?!skip|fail)[\w-]+\s+){0,3}(?:tests?|cases?|test\s+files?|suites?)\b)
    | \b(?:stays?|remains?|is)\s+(?:above|below|under|within)\b"""
# A remark that names a place, a product or a further fact makes a demand too: "passes (also in Safari)".
FURTHER = r"""^\s*(?:including\s+)?(?:in|on|under|with|without|against|across|also|even|plus)\b
    | \b(?:is|are|was|were|has|have|works?|\w+ed(?=\W*$))\b
    | (?<![`\w./-])(?!\w*lint|vitest|jest|pytest|mocha|playwright|prettier|biome|clippy|mypy|ruff|typescript)
        (?-i:[A-Z][A-Za-z]+)(?![`\w]|\.\w)"""
ABOUT_TESTS = r"\b(?:tests?|specs?|suites?|cases|exit)\b"

# Words and shapes that a description seldom has.
SUSPECT = rf"""
      \b(?:should|shouldn|must|mustn|shall|expect(?:s|ed|ing)?|prints?|printed|outputs|returns|yields|equals?
        |contains?|matches|exits?|exited|fails?|failing|failed|raises?|throws?|crash(?:es)?|{_NON_ZERO}
        |stderr|stdout|traceback|shows|displays|says|exactly|nothing|at\s+(?:least|most)|evaluates\s+to
        |times?\s+out|hangs
        |(?:more|less|fewer|greater)\s+than|\w+(?:error|exception)|(?:status|code|http)\s+\d+
        |(?:is|are|be|it['’]s|gives|becomes|get|see)\s+(?:empty|rejected|refused|absent|missing|-?\d+|true|false))\b
    | \b(?:not|never|no\s+longer)\s+(?:\w+\s+)?(?:pass|succeed|work|match|ok|green|clean) | n['’]t\s
    | \b(?:pass(?:es)?|succeeds?)\s+(?:only|if|when|unless|until|after|before|once)\b
    | ^\s*(?:pass(?:es)?|succeeds?)\s+(?:in|on|under|with|against|across)\b
    | -+>|=>|[→⇒⟶≈≥≤]|[=!<>]=|(?:^|\s)[=<>~]\s*[-\d]
    | ^\s*(?:(?:an?\s+)?error\s*(?:$|:|to\b|on\b|message)|errors\s+(?:out|with|on|if|when)\b
        |(?:return|gives?|includes?|reports|lists|want)\b|(?:output|result)\s*(?::|is\b|has\b|includes\b)
        |(?:empty|failure|rejected|refused|true|false|none|null)\s*$|silent|(?:no|zero|not)\s
        |(?:starts|ends|begins)\s+with|(?:about|around|roughly|under|over|only)\s+\d
        |[\[{{"'`“‘/]|[-+−$]?\d\S*\s*$|v\d+\.\S+\s*$|[-\d.\s]+$|{NUMBER}\s+(?:or|if|when|unless|for)\s
        |\d+\s+(?:passed|ok\b|not\s+found))"""


def unquote(quoted: str) -> str:
    return quoted.strip("`").strip() if quoted.startswith("`") else quoted[1:-1]
