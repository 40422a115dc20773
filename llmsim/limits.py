"""Every limit that llmsim enforces. docs/limits.md says what happens at each."""

KIB = 1 << 10
MIB = 1 << 20

REQUEST_BYTES = 64 * MIB
HTTP1_HEADERS = 128
HTTP1_FIELD_BYTES = 64 * KIB  # Of a request's target, and of a header's name or value.
HTTP2_HEADER_BYTES = 64 * KIB  # Of all of a request's headers.
HTTP2_UNREAD_BYTES = MIB  # Of answers to pings and the like, for a client that does not read.
HTTP2_STREAMS = 1_000  # At once, on one connection.
HTTP2_UPLOAD_BYTES = 256 * MIB  # In its request bodies that have not ended.
SCENARIO_BYTES = 16 * MIB
NESTING = 200
CHOICES = 128
OUTPUTS = 2_048  # Prompts times choices.
REPLY_TOKENS = 10_000_000
REPLY_PARTS = 10_000_000  # That its choices' scripts have together, whether or not they are reached.
TOP_LOGPROBS = 20
LOGPROBS = 10_000_000  # Tokens times candidates: in one body or frame, and again for a reply's prompts.
WHOLE_TEXT = 256 * MIB  # Characters of a reply that must be in memory at once.
STOP_STRINGS = 256
STOP_PATTERNS = 16
STORED_RESPONSES = 1_000
STORED_BYTES = 64 * MIB
DIMENSIONS = 16_384
EMBEDDED_NUMBERS = 4_000_000
TOKENIZE_CHARACTERS = 4 * MIB
CACHE_BLOCKS = 1_000_000
ENGINE_NAMES = 1_000  # Of each kind: LoRA adapters, update groups, and tags of released memory.
NAME_CHARACTERS = 4_096  # Of such a name, a path or a weight version.
WAITING_CALLS = 1_000  # Updates and the like, that wait for requests in flight.
SPACES = 10_000
JOURNAL_BYTES = 256 * MIB
JOURNAL_LENGTH = 1_000
SENT_BYTES = MIB
PRINTED_BYTES = 4 * MIB  # By one run of a program that is checked, on each output.
EDITED_BYTES = 16 * MIB  # What earlier edits added to a frame, times the next one's `$from` values.
MEASURED_REPEATS = 24  # Of one frame, in a body whose length is needed. Each doubles it.
MEASURED_PINGS = 10_000_000  # That are played under gzip, to find that length.
SECONDS = 365 * 24 * 3600

# For one document that is made from a JSON Schema.
DOCUMENT_STEPS = 300_000
DOCUMENT_TRIES = 40  # Candidates of one type, for one place.
DOCUMENT_DEPTH = 80  # Subschemas within subschemas, through references too. Also groups in a pattern.
DOCUMENT_LENGTH = 10_000  # Of a string, an array, an object or a pattern.
