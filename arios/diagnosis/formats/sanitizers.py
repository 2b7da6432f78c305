"""The reports of AddressSanitizer and its relatives."""

from arios.diagnosis.formats.base import Format, Match, rule
from arios.diagnosis.paths import frames_in

_FRAME = r"(?m)^ +#\d+ .* (\S+?):(\d+)(?::\d+)?(?: \(.*\))?$"


class Sanitizers(Format):
    precedence = 221

    @rule(
        "Sanitizer: ", r"(?:==\d+==)?(?:ERROR|WARNING): (\w+Sanitizer: .*?)(?: on (?:unknown )?address .*| \(pid=.*)?$"
    )
    def error(self, match: Match) -> None:
        # The first stack is that of the fault. Those after it show where the memory came from.
        self.log.take_until(r" +#0 |SUMMARY: ")
        stack = "\n".join(self.log.take_while(r" +#\d"))
        self.report("runtime_error", match[1], frames_in(_FRAME, stack), tool="sanitizer", basis="printed")
