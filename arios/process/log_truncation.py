"""What a log keeps of output past its head: the tail, and passages around alarming words in between."""

from collections import Counter, deque
from collections.abc import Iterator

from arios.process.byte_search import occurs
from arios.process.redaction import CONTEXT, Redactor

TAIL_SIZE = 4 << 20
_BLOCK_SIZE = 256 << 10
_BEFORE, _AFTER = 1024, 3072
# Each word has its own allowance, so that chatter about "errors" can't crowd out the one FAIL.
_PASSAGES_PER_WORD = 24
_PASSAGES_PER_LINE_FORM = 4
_LOOKS_PER_BLOCK = 8
# Each word costs a pass over everything. The narrower ones are looked for only where their stem occurs.
_ALARMS: dict[bytes, tuple[bytes, ...]] = {
    b"FAIL": (),
    b"rror": (b"Error", b"error:"),
    b"ERROR": (),
    b"not ok": (),
    b"Traceback": (),
    b"panic": (),
}
_DIGITS = b"0123456789"


class Flood:
    def __init__(self, redactor: Redactor, logged: bytes, pending: bytes) -> None:
        """Takes over from the head of a log.

        `logged` is the unredacted end of the head, in which a secret may begin.
        """
        self._redactor = redactor
        self._previous = logged
        self._blocks: deque[bytes] = deque()
        self._blocks_size = 0
        self._filling = bytearray(pending)
        # Offsets count from the end of the head.
        self._dropped = 0
        self._kept_until = 0
        self._passages: list[bytes] = []
        self._kept_words: Counter[bytes] = Counter()
        self._kept_forms: Counter[bytes] = Counter()

    def add(self, data: bytes) -> None:
        if len(self._filling) + len(data) < _BLOCK_SIZE:
            self._filling += data
            return
        end = data.rfind(b"\n") + 1 or len(data)  # so that no word lies across two blocks
        block = b"".join((self._filling, memoryview(data)[:end]))
        self._filling[:] = data[end:]
        self._blocks.append(block)
        self._blocks_size += len(block)
        while self._blocks_size - len(self._blocks[0]) >= TAIL_SIZE:
            self._drop(self._blocks.popleft())

    def pieces(self) -> Iterator[bytes]:
        """The rest of the log, redacted."""
        yield from self._passages
        yield self._gap(self._dropped)
        before = self._previous[-CONTEXT:]
        data = b"".join((before, *self._blocks, self._filling))
        self._blocks.clear()
        for start in range(len(before) + max(0, self._kept_until - self._dropped), len(data), _BLOCK_SIZE):
            yield self._redactor.part(data, start, start + _BLOCK_SIZE)

    def _drop(self, block: bytes) -> None:
        for position in sorted(self._alarms(block)):
            self._keep_passage(block, position)
        self._blocks_size -= len(block)
        self._dropped += len(block)
        self._previous = block

    def _alarms(self, block: bytes) -> Iterator[int]:
        for stem, narrower in _ALARMS.items():
            words = [word for word in (*narrower, stem) if self._kept_words[word] < _PASSAGES_PER_WORD]
            if words and occurs(stem, block):
                for word in words:
                    if word == stem or occurs(word, block):
                        yield from self._new_occurrences(word, block)

    def _new_occurrences(self, word: bytes, block: bytes) -> Iterator[int]:
        end = 0
        for _ in range(_LOOKS_PER_BLOCK):
            if (position := block.find(word, end)) < 0:
                return
            end = position + len(word)
            before = block[max(0, position - 80) : position].rpartition(b"\n")[2]
            form = (before + block[position : position + 80].partition(b"\n")[0]).translate(None, _DIGITS)
            if self._kept_forms[form] < _PASSAGES_PER_LINE_FORM:
                self._kept_forms[form] += 1
                self._kept_words[word] += 1
                yield position

    def _keep_passage(self, block: bytes, position: int) -> None:
        before = self._previous[-CONTEXT - _BEFORE :]
        data = before + block + self._blocks[0][: CONTEXT + _AFTER]
        origin = self._dropped - len(before)
        position += len(before)
        earliest, latest = max(0, position - _BEFORE), position + _AFTER
        start = max(data.find(b"\n", earliest, position) + 1 or earliest, self._kept_until - origin)
        end = data.rfind(b"\n", position, latest) + 1 or latest
        if start < end:
            self._passages += (self._gap(origin + start), self._redactor.part(data, start, end))
            self._kept_until = origin + end

    def _gap(self, until: int) -> bytes:
        size = until - self._kept_until
        return f"\n[arios: {size:,} bytes of output left out here]\n".encode() if size > 0 else b""
