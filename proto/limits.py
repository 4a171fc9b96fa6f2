"""The limits and defaults that both ends of the wire share."""

DEFAULT_ADDRESS = "127.0.0.1:50051"
ENTITIES = 20_000
"""In one tick."""
TEAMS = 10_000
"""In one exercise."""
EXERCISES = 2_000
ID_LENGTH = 256
"""Characters in any id or name."""
MESSAGE_BYTES = 32 * 2**20
WATCHERS = 256
NOTE_LENGTH = 2_000
CORNERS = 64
PRESETS = 1_000

CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", MESSAGE_BYTES),
    ("grpc.keepalive_time_ms", 20_000),
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),
]
