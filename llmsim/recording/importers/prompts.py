"""What a shell shows after a response: its mark for a missing line end, and its next prompt."""

import re

from llmsim.recording.importers.saved import Note

# A line in which a response, or curl's account of one, begins.
RESPONSE = re.compile(
    r"^[ \t]*(?:\d\d:\d\d:\d\d\.\d{6} (?:\[\S+\] )?)?"
    r'(?:data:|event:|[{\[]\s*["{]|HTTP/\d|\* |> [A-Z]+ \S+ HTTP/|< HTTP/|curl: \(|% Total )',
    re.MULTILINE,
)
# No line of JSON or of an event stream looks like this.
PROMPT = (
    r'(?![\s<*:,\]]|(?:data|event|id|retry):)(?:[^\n"{}]{0,200}?[$%#>\u276f\u03bb\u00bb](?: |\r?$)|\u279c )'
)
OUTSIDE_STRINGS = r'(?:[^"\n]|"(?:[^"\\\n]|\\.)*+")'

_ABOVE = r'(?:(?!(?:data|event|id|retry):)[\w~/(\u250c\u256d][^\n"{}]*\n)?'  # Some prompts have two lines.
_AT_A_LINE = re.compile(rf"^(?:{_ABOVE}{PROMPT}|\^C)", re.MULTILINE)
# Bash goes on where the output stopped. So does zsh with `%`, and fish with a return symbol.
_GLUED = re.compile(rf"^{OUTSIDE_STRINGS}*?[}}\]](?P<shell>{PROMPT}|\u23ce|\^C)", re.MULTILINE)


def without_shell(body: str, prompt: str, is_prose: bool, note: Note) -> tuple[str, bool]:
    """The body, and whether its reader pressed Ctrl-C. `prompt` is the one that the command stood behind."""
    starts = []
    if len(prompt) > 1 and prompt in body[-1000:]:  # It is particular enough to be known anywhere.
        starts.append(body.index(prompt, max(0, len(body) - 1000)))
    if is_prose and prompt and (last := re.search(rf"(%\r?\n)?{re.escape(prompt)}\s*\Z", body)):
        starts.append(last.start())
    if not is_prose:
        starts += [found.start() for found in [_AT_A_LINE.search(body)] if found]
        starts += [found.start("shell") for found in [_GLUED.search(body)] if found]
    if not starts:
        return body, False
    body, shell = body[: min(starts)], body[min(starts) :]
    if RESPONSE.search(shell):
        line = body.count("\n") + 1
        raise ValueError(f"line {line} of the body is a shell's, and more output follows: keep one response")
    note("What the shell wrote after the body was left out.")
    return body, shell.startswith("^C")
