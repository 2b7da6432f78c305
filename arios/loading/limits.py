"""The bounds on any file that arios reads. docs/file-formats.md states them."""

from arios.schema.plan import MAX_STEPS

MAX_BYTES = 10 * 1024 * 1024
MAX_DEPTH = 64
MAX_VALUES = 1_000_000
MAX_ENTRIES = 100_000
MAX_TOML_TABLES = 250_000
MAX_CHARACTERS = 2 * MAX_BYTES

TOO_DEEP = f"nesting goes past the limit of {MAX_DEPTH} levels; flatten it"
TOO_MANY = (
    f"is too large: the limits are {MAX_STEPS:,} steps, {MAX_ENTRIES:,} entries in one list or table, and "
    f"{MAX_VALUES:,} values or {MAX_CHARACTERS // 2**20} MB of text with each YAML alias expanded; split it up"
)
TOO_MANY_TABLES = (
    f"is too large: the limits are {MAX_STEPS:,} steps and {MAX_TOML_TABLES:,} TOML tables and arrays; split it up"
)
