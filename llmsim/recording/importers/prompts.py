"""What a shell shows after a response: its mark for a missing line end, and its next prompt."""

import re

from llmsim.recording.importers.saved import Note

# A line in which a response, or curl's account of one, begins.
RESPONSE = re.compile(
    r"^[ \t]*(?:\d\d:\d\d:\d\d\.\d{6} (?:\[\S+\] )?)?"
    r'(?:data:|event:|[{\[]\s*["{]|HTTP/\d|\* |> [A-Z]+ \S+ HTTP/|< HTTP/|curl: \(|% Total )',
    re.MULTILINE,
)
_NO_FIELD = r"(?!(?:data|event|id|retry):)"
_SIGNS = r"$%#>\u276f\u03bb\u00bb\u279c\u2192"  # With which a prompt ends. Themes like arrows.
# No line of JSON or of an event stream looks like this.
PROMPT = rf'{_NO_FIELD}(?![\s<*:,\]])[^\n"{{}}]{{0,200}}?[{_SIGNS}](?: |\r?$)'
OUTSIDE_STRINGS = r'(?:[^"\n]|"(?:[^"\\\n]|\\.)*+")'

_ABOVE = rf'(?:{_NO_FIELD}[\w~/(\u250c\u256d][^\n"{{}}]*\n)?'  # Some prompts have two lines.
_AT_A_LINE = re.compile(rf"^(?P<shell>{_ABOVE}{PROMPT}|\^C)", re.MULTILINE)
# Bash goes on where the output stopped. So does zsh with `%`, and fish with a return symbol.
_GLUED = re.compile(rf"^{OUTSIDE_STRINGS}*?[}}\]](?P<shell>{_ABOVE}{PROMPT}|\u23ce|\^C)", re.MULTILINE)


def without_shell(body: str, prompt: str, is_prose: bool, note: Note) -> tuple[str, bool]:
    """The body, and whether its reader pressed Ctrl-C. `prompt` is the one that the command stood behind."""
    patterns = [] if is_prose else [_AT_A_LINE, _GLUED]
    # That one is known even inside a string that was cut off, unless it is a lone sign or a word.
    if re.search(r"[^\w\s]", prompt) and (is_prose or len(prompt) > 1):
        patterns.append(re.compile(rf"(?P<shell>(?:[%\u23ce] *\r?\n)?{re.escape(prompt)})\s*\Z"))
    starts = [found.start("shell") for pattern in patterns if (found := pattern.search(body))]
    if not starts:
        return body, False
    body, shell = body[: min(starts)], body[min(starts) :]
    if RESPONSE.search(shell):
        line = body.count("\n") + 1
        raise ValueError(f"line {line} of the body is a shell's, and more output follows: keep one response")
    note("What the shell wrote after the body was left out.")
    return body, shell.startswith("^C")
